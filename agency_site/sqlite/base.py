"""Django's SQLite backend, with a lock that serialises one process's transactions.

SQLite's own busy handler sleeps for up to 100 ms between attempts, so under load a writer can starve.
"""

import sqlite3

from django.db.backends.sqlite3 import base

from agency_site.sqlite.fair_lock import FairLock

_lock = FairLock()


class DatabaseWrapper(base.DatabaseWrapper):
    _has_lock = False

    def _start_transaction_under_autocommit(self) -> None:
        with self.wrap_database_errors:
            if not _lock.acquire(timeout=self.settings_dict["OPTIONS"]["timeout"]):
                raise sqlite3.OperationalError("database is locked")
        self._has_lock = True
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

    def _unlock(self) -> None:
        if self._has_lock:
            self._has_lock = False
            _lock.release()
