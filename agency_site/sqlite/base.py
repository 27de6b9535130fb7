"""Django's SQLite backend, in which one process's transactions queue up for their turn.

SQLite itself makes a second writer sleep and try again, up to 100 ms at a time, and under load it can lose every try.
"""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from django.db.backends.sqlite3 import base

_turn = threading.Lock()


class DatabaseWrapper(base.DatabaseWrapper):
    _has_turn = False

    def _start_transaction_under_autocommit(self) -> None:
        with self.wrap_database_errors:
            if not _turn.acquire(timeout=self.settings_dict["OPTIONS"]["timeout"]):
                raise sqlite3.OperationalError("database is locked")
        self._has_turn = True
        try:
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
        except BaseException:
            self._give_up_turn()
            raise

    def _commit(self) -> None:
        with self._ending():
            super()._commit()  # type: ignore[misc]

    def _rollback(self) -> None:
        with self._ending():
            super()._rollback()  # type: ignore[misc]

    def _close(self) -> None:
        with self._ending():
            super()._close()  # type: ignore[misc]

    @contextmanager
    def _ending(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._give_up_turn()

    def _give_up_turn(self) -> None:
        if self._has_turn:
            self._has_turn = False
            _turn.release()
