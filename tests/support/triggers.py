"""Disable the append-only triggers, to flush the database between tests and to simulate tampering."""

from contextlib import contextmanager

import pytest
from django.db import connection, transaction
from django.db.backends.base.operations import BaseDatabaseOperations


@contextmanager
def without_triggers():
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND name LIKE 'keep%'")
            triggers = cursor.fetchall()
            disable = [f"DROP TRIGGER {name}" for name, _ in triggers]
            restore = [sql for _, sql in triggers]
        else:
            cursor.execute("SELECT DISTINCT tgrelid::regclass::text FROM pg_trigger WHERE tgname LIKE 'keep%'")
            tables = [table for (table,) in cursor.fetchall()]
            # PostgreSQL can't alter a table with pending constraint checks.
            run_checks = ["SET CONSTRAINTS ALL IMMEDIATE", "SET CONSTRAINTS ALL DEFERRED"]
            disable = [*run_checks, *(f"ALTER TABLE {table} DISABLE TRIGGER USER" for table in tables)]
            restore = [*run_checks, *(f"ALTER TABLE {table} ENABLE TRIGGER USER" for table in tables)]
        for statement in disable:
            cursor.execute(statement)
        yield
        for statement in restore:
            cursor.execute(statement)


@pytest.fixture(autouse=True, scope="session")
def _flush_without_triggers():
    flush = BaseDatabaseOperations.execute_sql_flush

    def flush_without_triggers(operations, statements):
        with without_triggers():
            flush(operations, statements)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(BaseDatabaseOperations, "execute_sql_flush", flush_without_triggers)
        yield
