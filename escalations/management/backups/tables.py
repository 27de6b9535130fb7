"""Rows out of a database and into one, exactly as stored: nothing is decrypted, parsed or signed anew."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model

Migration = tuple[str, str]

_ROWS_PER_FETCH = 100  # A row can be 10 MiB.


def models_at(loader: MigrationLoader, migrations: Iterable[Migration]) -> list[type[Model]]:
    """The tables as those migrations left them, which needn't be as this version's code has them."""
    models = loader.project_state(list(migrations)).apps.get_models(include_auto_created=True)
    return [model for model in models if model._meta.managed and not model._meta.proxy]


def columns_of(model: type[Model]) -> list[str]:
    return [str(field.column) for field in model._meta.concrete_fields]


def any_has_rows() -> bool:
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names(cursor):
            if table.startswith("escalations_") and not table.startswith("escalations_search"):
                cursor.execute(f"SELECT 1 FROM {_quoted([table])} LIMIT 1")
                if cursor.fetchone():
                    return True
    return False


@contextmanager
def snapshot() -> Iterator[None]:
    """Every read inside sees the same moment, and no writer has to wait."""
    if connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("BEGIN DEFERRED")  # `atomic` would take the write lock.
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def read(model: type[Model]) -> Iterator[Sequence[Any]]:
    with connection.chunked_cursor() as cursor:
        cursor.execute(f"SELECT {_quoted(columns_of(model))} FROM {_quoted([model._meta.db_table])}")
        while rows := cursor.fetchmany(_ROWS_PER_FETCH):
            yield from rows


def spell(value: object) -> str:
    """What JSON has no type for, as Django stores it in SQLite. PostgreSQL reads that too."""
    if isinstance(value, datetime) and value.tzinfo:
        return str(value.astimezone(UTC).replace(tzinfo=None))
    return value.hex if isinstance(value, UUID) else str(value)


@contextmanager
def filling(models: list[type[Model]]) -> Iterator[None]:
    """All or nothing, with the tables in any order."""
    with connection.constraint_checks_disabled(), transaction.atomic():
        yield
        connection.check_constraints()
        with connection.cursor() as cursor:
            for statement in connection.ops.sequence_reset_sql(no_style(), models):
                cursor.execute(statement)
            if connection.vendor == "postgresql":
                cursor.execute(f"ANALYZE {_quoted(model._meta.db_table for model in models)}")


def write(model: type[Model], columns: list[str], rows: Iterable[Sequence[Any]]) -> None:
    target = f"{_quoted([model._meta.db_table])} ({_quoted(columns)})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "sqlite":
            insert = f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})"
            cursor.executemany(insert, rows)  # type: ignore[arg-type]  # It takes any iterable.
            return
        with cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(connection.ops.quote_name(name) for name in names)
