from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser, call_command

from escalations import clock
from escalations.management import backups
from escalations.management.base import AgencyCommand, migration_lock


class Command(AgencyCommand):
    help = "Fill a new data folder or database from a backup, then check its audit log."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE", help="what `agency backup` made, on either database")

    def prepare(self) -> None:
        """Skip migrating and the key check: the backup supplies the schema and the key."""

    def handle(self, *_: Any, file: Path, **__: Any) -> None:
        with migration_lock(), backups.read(file) as backup:
            backup.check_database_is_empty()
            _use_key(backup.secret_key)
            backup.load()
        self.stdout.write(f"Restored the data as it was at {backup.at[:19].replace('T', ' ')} UTC.")
        call_command("audit", "verify", stdout=self.stdout)  # Like any command, it migrates first.


def _use_key(key: str) -> None:
    if key == settings.SECRET_KEY:
        return
    path = settings.SECRET_KEY_FILE
    if path is None:
        raise CommandError("AGENCY_SECRET_KEY isn't the backup's key. Unset it, or set it to secret-key from the zip.")
    # Keep the old key: another database may use it.
    former = path.with_name(f"{path.name}.replaced-{clock.now():%Y%m%d-%H%M%S}")
    for target, content in ((former, settings.SECRET_KEY), (path, key)):
        with backups.atomic_write(target) as file:
            file.write(content.encode())
    settings.SECRET_KEY = key
