"""Django's PostgreSQL backend, failing at once while the server is away.

The pool alone makes each caller wait out its timeout, which fills every thread, and it never says what went wrong.
"""

import select
import threading
import time
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg_pool import PoolTimeout

_PROBE_SECONDS = 0.5


class _Reachability:
    """After any sign of trouble, callers get to the pool only once a direct connection has worked."""

    def __init__(self) -> None:
        self.in_doubt = True
        self._probing = threading.Lock()
        self._failure, self._failed_at = "", 0.0

    def require(self, parameters: dict[str, Any]) -> None:
        if not self.in_doubt:
            return
        # Once a probe has failed, nobody queues behind the next one.
        if self._probing.acquire(blocking=not self._failure):
            try:
                if self.in_doubt and (not self._failure or time.monotonic() - self._failed_at >= _PROBE_SECONDS):
                    self._probe(parameters)
            finally:
                self._probing.release()
        if failure := self._failure:
            raise psycopg.OperationalError(failure)

    def _probe(self, parameters: dict[str, Any]) -> None:
        try:
            psycopg.connect(**parameters).close()
        except psycopg.OperationalError as error:
            self._failure, self._failed_at = str(error), time.monotonic()
        else:
            self._failure, self.in_doubt = "", False


_server = _Reachability()


class DatabaseWrapper(base.DatabaseWrapper):
    pool: Any

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        if not self.pool:
            return super().get_new_connection(conn_params)
        while True:
            _server.require(conn_params)
            try:
                connection = super().get_new_connection(conn_params)
            except PoolTimeout:
                _server.in_doubt = True
                raise
            if not _is_cut(connection):
                return connection
            _server.in_doubt = True
            connection.close()
            self.pool.putconn(connection)

    def _close(self) -> None:
        if self.connection is not None and self.connection.broken:
            _server.in_doubt = True
        super()._close()  # type: ignore[misc]


def _is_cut(connection: psycopg.Connection[Any]) -> bool:
    """An idle connection has nothing to read but the server's goodbye. Unlike a query, this costs no round trip."""
    poll = select.poll()
    poll.register(connection.fileno(), select.POLLIN)
    return bool(poll.poll(0))
