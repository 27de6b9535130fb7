import fcntl
import logging
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, call_command
from django.db import DatabaseError, connection
from django.db.backends.utils import CursorWrapper
from django.db.migrations.executor import MigrationExecutor
from tqdm import tqdm

from escalations.audit.actions import secret_key_matches
from escalations.lib.exceptions import Invalid
from escalations.management.databases import check_database
from escalations.models import Queue

logger = logging.getLogger(__name__)

_MIGRATION_LOCK = 0x4147454E
SILENT_WAIT_SECONDS = 10

# Writes to stderr, if that is a terminal. Left to measure a terminal that reports no size, tqdm would print nothing.
progress_bar = partial(tqdm, disable=None, ncols=0, nrows=20)


class AgencyCommand(BaseCommand):
    """Checks the database, migrates and checks the secret key first. Reports expected errors as plain messages."""

    requires_system_checks: Any = []
    suppressed_base_arguments = {
        "--version",
        "-v",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }
    checks_secret_key = True  # A command that only reads can skip this.

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            lock = self.lock_data_folder()  # May refuse the command, and locks nothing until it is entered.
            check_database()
            with lock:
                self.prepare()
                return super().execute(*args, **options)
        except Invalid as invalid:
            raise CommandError(str(invalid)) from None
        except DatabaseError as error:
            raise CommandError(f"The database can't be used: {error}") from None

    def prepare(self) -> None:
        migrate()
        if self.checks_secret_key:
            check_secret_key()

    def lock_data_folder(self) -> AbstractContextManager[None]:
        return folder_lock("in-use", fcntl.LOCK_SH)


def get_queue(name: str) -> Queue:
    if queue := Queue.objects.filter(name=name).first():
        return queue
    known = ", ".join(Queue.objects.order_by("name").values_list("name", flat=True))
    raise CommandError(f"There is no queue named {name!r}. The queues are: {known}.")


def check_secret_key() -> None:
    """Stop on a wrong key: going on would disable every channel and permanently break the audit log."""
    if not secret_key_matches():
        raise CommandError(
            f"The secret key (from {settings.SECRET_KEY_FILE or 'AGENCY_SECRET_KEY'}) isn't the one that this database "
            "is used with. Set AGENCY_SECRET_KEY to that one: the file secret-key, in the data folder that was used "
            "first or in a backup, holds it. If it is lost, see `agency secret-key adopt --help`."
        )


def migrate() -> None:
    with migration_lock():
        executor = migration_executor()
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)


def migration_executor() -> MigrationExecutor:
    executor = MigrationExecutor(connection)
    unknown = set(executor.loader.applied_migrations) - set(executor.loader.graph.nodes)
    if any(app == "escalations" for app, _ in unknown):
        raise CommandError("A newer version of Agency has upgraded this database. Use that, or restore a backup.")
    return executor


@contextmanager
def migration_lock() -> Iterator[None]:
    """Serialise migrations: a server, a worker and a command may all start at once on a new database."""
    if connection.vendor == "sqlite":
        with folder_lock("migrate", fcntl.LOCK_EX):
            yield
        return
    with connection.cursor() as cursor:
        _take_advisory_lock(cursor)
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_MIGRATION_LOCK])


def _take_advisory_lock(cursor: CursorWrapper) -> None:
    """Wait for as long as it takes, but say why if that is long."""
    deadline = time.monotonic() + SILENT_WAIT_SECONDS
    while time.monotonic() < deadline:
        cursor.execute("SELECT pg_try_advisory_lock(%s)", [_MIGRATION_LOCK])
        if cursor.fetchone()[0]:
            return
        time.sleep(0.1)
    logger.warning(
        "Waiting for another process to finish migrating or restoring the database. If there is none, a pooler such "
        "as PgBouncer has kept its lock: restart the pooler."
    )
    cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])


@contextmanager
def folder_lock(name: str, mode: int) -> Iterator[None]:
    try:
        lock = (settings.DATA_DIR / f"{name}.lock").open("a")
    except OSError as error:
        raise CommandError(f"The data folder (AGENCY_DATA_DIR) can't be written to: {error}") from None
    with lock:
        try:
            fcntl.flock(lock, mode)
        except BlockingIOError:
            raise CommandError("Agency is running on this data folder. Stop it first.") from None
        yield
