"""Backup and restore. Rows are copied exactly as stored: nothing is decrypted, parsed or re-signed."""

import base64
import io
import json
import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import IO, Any
from uuid import UUID
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from django.conf import settings
from django.core.management import CommandError
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import BinaryField, Model

from escalations import clock
from escalations.management.base import migration_executor, progress_bar

_ROWS_PER_BATCH = 100  # A row can be 10 MiB.
_FILES_PER_BATCH = 2  # These rows often are.
_FORMAT = 1
_MANIFEST = "agency-backup.json"
_KEY = "secret-key"


def _models_at(loader: MigrationLoader, migrations: Iterable[tuple[str, str]]) -> list[type[Model]]:
    """The models as of those migrations, which may be older than this version's."""
    models = loader.project_state(list(migrations)).apps.get_models(include_auto_created=True)
    return [model for model in models if model._meta.managed and not model._meta.proxy]


def _columns(model: type[Model]) -> list[str]:
    return [str(field.column) for field in model._meta.concrete_fields]


def _binary_columns(model: type[Model]) -> set[str]:
    return {str(field.column) for field in model._meta.concrete_fields if isinstance(field, BinaryField)}


def _batch_size(model: type[Model]) -> int:
    return _FILES_PER_BATCH if _binary_columns(model) else _ROWS_PER_BATCH


def _has_data() -> bool:
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names(cursor):
            if table.startswith("escalations_") and not table.startswith("escalations_search"):
                cursor.execute(f"SELECT 1 FROM {_quote([table])} LIMIT 1")
                if cursor.fetchone():
                    return True
    return False


@contextmanager
def _snapshot() -> Iterator[None]:
    """Read from one consistent snapshot, without blocking writers."""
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


def _read_rows(model: type[Model]) -> Iterator[Sequence[Any]]:
    with connection.chunked_cursor() as cursor:
        cursor.execute(f"SELECT {_quote(_columns(model))} FROM {_quote([model._meta.db_table])}")
        size = _batch_size(model)
        while rows := cursor.fetchmany(size):
            yield from rows


def _to_json(value: object) -> str:
    """Format a non-JSON value as Django stores it in SQLite, which PostgreSQL accepts too. Bytes become base64."""
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, datetime) and value.tzinfo:
        return str(value.astimezone(UTC).replace(tzinfo=None))
    return value.hex if isinstance(value, UUID) else str(value)


def _parse_rows(lines: Iterable[str], model: type[Model], columns: list[str]) -> Iterator[list[Any]]:
    binary = [columns.index(column) for column in _binary_columns(model)]
    for row in map(json.loads, lines):
        for index in binary:
            if row[index] is not None:
                row[index] = base64.b64decode(row[index])
        yield row


@contextmanager
def _loading(models: list[type[Model]]) -> Iterator[None]:
    """Load atomically, with the tables in any order."""
    with connection.constraint_checks_disabled(), transaction.atomic():
        yield
        connection.check_constraints()
        with connection.cursor() as cursor:
            for statement in connection.ops.sequence_reset_sql(no_style(), models):
                cursor.execute(statement)
            if connection.vendor == "postgresql":
                cursor.execute(f"ANALYZE {_quote(model._meta.db_table for model in models)}")


def _write_rows(model: type[Model], columns: list[str], rows: Iterator[Sequence[Any]]) -> None:
    target = f"{_quote([model._meta.db_table])} ({_quote(columns)})"
    size = _batch_size(model)
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "sqlite":
            insert = f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})"
            # In batches, because Django keeps every row that it is given in memory.
            while batch := list(islice(rows, size)):
                cursor.executemany(insert, batch)
            return
        with cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


def _quote(names: Iterable[str]) -> str:
    return ", ".join(connection.ops.quote_name(name) for name in names)


def write(path: Path) -> None:
    encode = json.JSONEncoder(default=_to_json, separators=(",", ":")).encode
    with (
        atomic_write(path) as file,
        ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive,
        _snapshot(),
    ):
        loader = migration_executor().loader
        migrations = sorted(set(loader.applied_migrations) & set(loader.graph.nodes))
        manifest = {"format": _FORMAT, "at": clock.now().isoformat(), "migrations": migrations}
        archive.writestr(_MANIFEST, json.dumps(manifest))
        archive.writestr(_KEY, settings.SECRET_KEY)
        for model in progress_bar(_models_at(loader, migrations), "Tables saved", unit=" tables"):
            with io.TextIOWrapper(archive.open(_entry_name(model), "w", force_zip64=True), "ascii") as lines:
                lines.write(f"{encode(_columns(model))}\n")
                lines.writelines(f"{encode(row)}\n" for row in _read_rows(model))


class Backup:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        manifest = json.loads(archive.read(_MANIFEST))
        self._migrations = {(app, name) for app, name in manifest["migrations"]}
        self._executor = MigrationExecutor(connection)
        if manifest["format"] != _FORMAT or self._migrations - set(self._executor.loader.graph.nodes):
            raise CommandError("A newer version of Agency made this backup. Upgrade, then restore it.")
        self.at: str = manifest["at"]
        self.secret_key = archive.read(_KEY).decode()

    def check_database_is_empty(self) -> None:
        if _has_data() or set(self._executor.loader.applied_migrations) - self._migrations:
            raise CommandError(
                "This database is in use already, and a restore never overwrites one. Point AGENCY_DATA_DIR at a new "
                "folder, or DATABASE_URL at a new database, and restore before anything else is run on it."
            )

    def load(self) -> None:
        """Load into the schema that the backup had. The caller applies any later migrations."""
        plan = self._executor.migration_plan(self._executor.loader.graph.leaf_nodes())
        plan = [(step, backwards) for step, backwards in plan if (step.app_label, step.name) in self._migrations]
        self._executor.migrate(None, plan=plan)
        models = _models_at(self._executor.loader, self._migrations)
        with _loading(models):
            for model in progress_bar(models, "Tables restored", unit=" tables"):
                with io.TextIOWrapper(self._archive.open(_entry_name(model)), "ascii") as lines:
                    columns = json.loads(next(lines))
                    _write_rows(model, columns, _parse_rows(lines, model, columns))


@contextmanager
def read(path: Path) -> Iterator[Backup]:
    try:
        with ZipFile(path) as archive:
            if archive.testzip():
                raise BadZipFile
            yield Backup(archive)
    except (BadZipFile, zlib.error, EOFError, KeyError, ValueError):
        raise CommandError(f"{path} is damaged, or isn't a backup that `agency backup` made.") from None
    except OSError as error:
        raise CommandError(f"Can't restore {path}: {error}") from None


def is_backup(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return _MANIFEST in archive.namelist()
    except (BadZipFile, OSError):
        return False


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """Write a file that only its owner can read, renaming it into place once it is on disk."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".agency-") as folder:
            draft = Path(folder, "draft")
            draft.touch(0o600)
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise CommandError(f"Can't write {path}: {error.strerror}.") from None


def _entry_name(model: type[Model]) -> str:
    return f"tables/{model._meta.db_table}.jsonl"
