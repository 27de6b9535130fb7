"""A backup is a zip file: a manifest, the secret key, and for each table a file of JSON lines."""

import io
import json
import os
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from django.conf import settings
from django.core.management import CommandError
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Model

from escalations import clock
from escalations.management.backups import tables
from escalations.management.base import known_migrations
from escalations.management.progress import Progress

_FORMAT = 1
_MANIFEST, _KEY = "agency-backup.json", "secret-key"


def write(path: Path) -> None:
    with (
        whole_or_not_at_all(path) as file,
        ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive,
        tables.snapshot(),
        Progress("Tables saved:") as progress,
    ):
        loader = known_migrations().loader
        migrations = sorted(set(loader.applied_migrations) & set(loader.graph.nodes))
        manifest = {"format": _FORMAT, "at": clock.now().isoformat(), "migrations": migrations}
        archive.writestr(_MANIFEST, json.dumps(manifest))
        archive.writestr(_KEY, settings.SECRET_KEY)
        models = tables.models_at(loader, migrations)
        for done, model in enumerate(models, 1):
            _write_table(archive, model)
            progress.show(done, len(models))


def _write_table(archive: ZipFile, model: type[Model]) -> None:
    encode = json.JSONEncoder(default=tables.spell, separators=(",", ":")).encode
    with io.TextIOWrapper(archive.open(_entry(model), "w", force_zip64=True), "ascii") as lines:
        lines.write(f"{encode(tables.columns_of(model))}\n")
        lines.writelines(f"{encode(row)}\n" for row in tables.read(model))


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

    def require_room(self) -> None:
        if tables.any_has_rows() or set(self._executor.loader.applied_migrations) - self._migrations:
            raise CommandError(
                "This database is in use already, and a restore never overwrites one. Point AGENCY_DATA_DIR at a new "
                "folder, or DATABASE_URL at a new database, and restore before anything else is run on it."
            )

    def load(self) -> None:
        """Into the tables as they were at the time. Migrating them onwards is for the caller."""
        self._executor.migrate(None, plan=self._plan())
        models = tables.models_at(self._executor.loader, self._migrations)
        with tables.filling(models), Progress("Tables restored:") as progress:
            for done, model in enumerate(models, 1):
                with io.TextIOWrapper(self._archive.open(_entry(model)), "ascii") as lines:
                    rows = map(json.loads, lines)
                    tables.write(model, next(rows), rows)
                progress.show(done, len(models))

    def _plan(self) -> list[Any]:
        plan = self._executor.migration_plan(self._executor.loader.graph.leaf_nodes())
        return [(step, backwards) for step, backwards in plan if (step.app_label, step.name) in self._migrations]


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
def whole_or_not_at_all(path: Path) -> Iterator[IO[bytes]]:
    """A file that only its owner can read, and that gets its name once all of it is on disk."""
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


def _entry(model: type[Model]) -> str:
    return f"tables/{model._meta.db_table}.jsonl"
