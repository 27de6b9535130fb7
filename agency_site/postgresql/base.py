"""Django's PostgreSQL backend, failing fast while the server is down.

The pool alone makes each caller wait out its timeout, which blocks every thread and hides the cause.
"""

import select
import threading
import time
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg_pool import PoolTimeout

_PROBE_SECONDS = 0.5


class _CircuitBreaker:
    """After any failure, keeps callers from the pool until a direct connection succeeds."""

    def __init__(self) -> None:
        self.tripped = True
        self._probing = threading.Lock()
        self._failure = ""
        self._failed_at = 0.0

    def check(self, parameters: dict[str, Any]) -> None:
        if not self.tripped:
            return
        # Once a probe has failed, don't wait for the next one.
        if self._probing.acquire(blocking=not self._failure):
            try:
                if self.tripped and (not self._failure or time.monotonic() - self._failed_at >= _PROBE_SECONDS):
                    self._probe(parameters)
            finally:
                self._probing.release()
        if failure := self._failure:
            raise psycopg.OperationalError(failure)

    def _probe(self, parameters: dict[str, Any]) -> None:
        try:
            psycopg.connect(**parameters).close()
        except psycopg.OperationalError as error:
            self._failed_at = time.monotonic()
            self._failure = str(error)
        else:
            self._failure = ""
            self.tripped = False


_breaker = _CircuitBreaker()


class DatabaseWrapper(base.DatabaseWrapper):
    pool: Any

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        if not self.pool:
            return super().get_new_connection(conn_params)
        while True:
            _breaker.check(conn_params)
            try:
                connection = super().get_new_connection(conn_params)
            except PoolTimeout:
                _breaker.tripped = True
                raise
            if not _is_disconnected(connection):
                return connection
            _breaker.tripped = True
            connection.close()
            self.pool.putconn(connection)

    def _close(self) -> None:
        if self.connection is not None and self.connection.broken:
            _breaker.tripped = True
        super()._close()  # type: ignore[misc]


def _is_disconnected(connection: psycopg.Connection[Any]) -> bool:
    """An idle connection is readable only if the server closed it. Unlike a query, this costs no round trip."""
    poll = select.poll()
    poll.register(connection.fileno(), select.POLLIN)
    return bool(poll.poll(0))
