from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser

from escalations import clock
from escalations.management import backups
from escalations.management.base import AgencyCommand, check_secret_key, migrate, migration_executor


class Command(AgencyCommand):
    help = "Save the database and the secret key in one file, while Agency runs."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", nargs="?", default=".", metavar="PATH", help="a file, or a folder (default: here)")

    def prepare(self) -> None:
        """Don't migrate an older database: this may be the backup before an upgrade."""
        if not migration_executor().loader.applied_migrations:
            self.stderr.write(f"This database is new, so there is little to save. Data folder: {settings.DATA_DIR}")
            migrate()
        check_secret_key()

    def handle(self, *_: Any, path: str, **__: Any) -> str:
        file = Path(path)
        if file.is_dir() or path.endswith("/"):
            file /= f"agency-{clock.now():%Y%m%d-%H%M%S}.zip"
        if file.exists() and not (file.is_file() and backups.is_backup(file)):
            raise CommandError(f"{file} exists, and isn't an earlier backup. Choose another name.")
        backups.write(file)
        return str(file)
