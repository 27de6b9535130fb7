"""Django's SQLite backend, with a lock that serialises one process's writes.

SQLite's own busy handler sleeps for up to 100 ms between attempts, so under load a writer can starve.
"""

import sqlite3
from collections.abc import Callable
from typing import Any

from django.db.backends.sqlite3 import base

from agency_site.sqlite.fair_lock import FairLock

_lock = FairLock()


class DatabaseWrapper(base.DatabaseWrapper):
    _has_lock = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.execute_wrappers.append(self._lock_lone_write)

    def _lock_lone_write(self, execute: Callable[..., Any], sql: str, *args: Any) -> Any:
        """A write outside a transaction takes its turn too."""
        if self._has_lock or not sql.startswith(("INSERT", "UPDATE", "DELETE")):
            return execute(sql, *args)
        self._lock()
        try:
            return execute(sql, *args)
        finally:
            self._unlock()

    def _start_transaction_under_autocommit(self) -> None:
        self._lock()
        try:
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
        except BaseException:
            self._unlock()
            raise

    def _commit(self) -> None:
        try:
            super()._commit()  # type: ignore[misc]
        finally:
            self._unlock()

    def _rollback(self) -> None:
        try:
            super()._rollback()  # type: ignore[misc]
        finally:
            self._unlock()

    def _close(self) -> None:
        try:
            super()._close()  # type: ignore[misc]
        finally:
            self._unlock()

    def _lock(self) -> None:
        with self.wrap_database_errors:
            if not _lock.acquire(timeout=self.settings_dict["OPTIONS"]["timeout"]):
                raise sqlite3.OperationalError("database is locked")
        self._has_lock = True

    def _unlock(self) -> None:
        if self._has_lock:
            self._has_lock = False
            _lock.release()
