"""What every `agency` command shares."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from escalations.models import Queue
from escalations.refusals import Invalid

_MIGRATION_LOCK = 0x4147454E


class AgencyCommand(BaseCommand):
    """Works on a new data folder, and turns a refusal into a plain message."""

    requires_system_checks: Any = []

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            migrate()
            return super().execute(*args, **options)
        except Invalid as invalid:
            raise CommandError(str(invalid)) from None
        except OperationalError as error:
            raise CommandError(f"The database can't be used: {error}") from None


def queue_named(name: str) -> Queue:
    if queue := Queue.objects.filter(name=name).first():
        return queue
    known = ", ".join(Queue.objects.order_by("name").values_list("name", flat=True))
    raise CommandError(f"There is no queue named {name!r}. The queues are: {known}.")


def migrate() -> None:
    with _only_migrator():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)


@contextmanager
def _only_migrator() -> Iterator[None]:
    """A server, a worker and a command may all start at once on a new database."""
    if connection.vendor == "sqlite":
        with (settings.DATA_DIR / "migrate.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_MIGRATION_LOCK])
