import fcntl
import os
import subprocess
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser
from django.db import connection

from escalations.management import backups
from escalations.management.base import AgencyCommand, folder_lock


class Command(AgencyCommand):
    help = "Copy everything from SQLite to a new PostgreSQL database. Stop Agency first."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("url", metavar="URL", help="postgres://user:password@host:5432/name")

    def lock_data_folder(self) -> AbstractContextManager[None]:
        """Lock exclusively: data that a running server accepted after the copy would be lost."""
        if connection.vendor != "sqlite":
            raise CommandError("DATABASE_URL names PostgreSQL already. Unset it: SQLite is the source.")
        if not Path(connection.settings_dict["NAME"]).exists():
            raise CommandError(f"There is no database to move in {settings.DATA_DIR}. Is AGENCY_DATA_DIR right?")
        return folder_lock("in-use", fcntl.LOCK_EX | fcntl.LOCK_NB)

    def handle(self, *_: Any, url: str, **__: Any) -> None:
        if not url.startswith(("postgres://", "postgresql://")):
            raise CommandError("URL must look like postgres://user:password@host:5432/name.")
        with TemporaryDirectory(dir=settings.DATA_DIR, prefix="moving-") as folder:
            backup = Path(folder, "backup.zip")
            backups.write(backup)
            # In a subprocess, since this process's database setting can't change.
            target = {"DATABASE_URL": url, "AGENCY_DATA_DIR": folder, "AGENCY_SECRET_KEY": settings.SECRET_KEY}
            restore = subprocess.run([sys.executable, sys.argv[0], "restore", backup], env=os.environ | target)
        if restore.returncode:
            raise CommandError("The move didn't finish. The SQLite database is as it was.")
        self.stdout.write(
            "Moved. Set DATABASE_URL to that URL and start Agency, with the same data folder or secret key.\n"
            f"{connection.settings_dict['NAME']} is as it was: delete it once you are content."
        )
