"""What every `agency` command shares."""

import argparse
import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser, call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from tqdm import tqdm

from escalations.audit.actions import secret_key_matches
from escalations.lib.exceptions import Invalid
from escalations.models import Queue

_MIGRATION_LOCK = 0x4147454E
_DJANGOS_OPTIONS = {"version", "verbosity", "settings", "pythonpath", "traceback", "no_color", "force_color"}

# Writes to stderr, if that is a terminal. Left to measure a terminal that reports no size, tqdm would print nothing.
progress_bar = partial(tqdm, disable=None, ncols=0, nrows=20)


class AgencyCommand(BaseCommand):
    """Works on a new data folder, and turns a refusal into a plain message."""

    requires_system_checks: Any = []
    needs_own_key = True  # Not so for a command that only reads.

    def create_parser(self, prog_name: str, subcommand: str, **options: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **options)
        for option in parser._actions:
            if option.dest in _DJANGOS_OPTIONS:
                option.help = argparse.SUPPRESS
        return parser

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            with self.hold_data_folder():
                self.prepare()
                return super().execute(*args, **options)
        except Invalid as invalid:
            raise CommandError(str(invalid)) from None
        except DatabaseError as error:
            raise CommandError(f"The database can't be used: {error}") from None

    def prepare(self) -> None:
        migrate()
        if self.needs_own_key:
            require_own_key()

    @contextmanager
    def hold_data_folder(self) -> Iterator[None]:
        with folder_lock("in-use", fcntl.LOCK_SH):
            yield


def queue_named(name: str) -> Queue:
    if queue := Queue.objects.filter(name=name).first():
        return queue
    known = ", ".join(Queue.objects.order_by("name").values_list("name", flat=True))
    raise CommandError(f"There is no queue named {name!r}. The queues are: {known}.")


def require_own_key() -> None:
    """A refusal costs a restart. Going on would silence every channel, and spoil the audit log for good."""
    if not secret_key_matches():
        raise CommandError(
            f"The secret key (from {settings.SECRET_KEY_FILE or 'AGENCY_SECRET_KEY'}) isn't the one that this database "
            "is used with. Set AGENCY_SECRET_KEY to that one: the file secret-key, in the data folder that was used "
            "first or in a backup, holds it. If it is lost, see `agency secret-key adopt --help`."
        )


def migrate() -> None:
    with only_migrator():
        executor = known_migrations()
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)


def known_migrations() -> MigrationExecutor:
    executor = MigrationExecutor(connection)
    unknown = set(executor.loader.applied_migrations) - set(executor.loader.graph.nodes)
    if any(app == "escalations" for app, _ in unknown):
        raise CommandError("A newer version of Agency has upgraded this database. Use that, or restore a backup.")
    return executor


@contextmanager
def only_migrator() -> Iterator[None]:
    """A server, a worker and a command may all start at once on a new database."""
    if connection.vendor == "sqlite":
        with folder_lock("migrate", fcntl.LOCK_EX):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_MIGRATION_LOCK])


@contextmanager
def folder_lock(name: str, how: int) -> Iterator[None]:
    try:
        lock = (settings.DATA_DIR / f"{name}.lock").open("a")
    except OSError as error:
        raise CommandError(f"The data folder (AGENCY_DATA_DIR) can't be written to: {error}") from None
    with lock:
        try:
            fcntl.flock(lock, how)
        except BlockingIOError:
            raise CommandError("Agency is running on this data folder. Stop it first.") from None
        yield
