"""Recognises a database that Agency can't work with, before a command uses it."""

import select
import sqlite3
from contextlib import closing
from typing import Any

import psycopg
from django.core.management import CommandError
from django.db import connection

MIN_SQLITE = (3, 35)  # For INSERT ... RETURNING.
POOL_WAIT_SECONDS = 5
_POOL_PROBES = 25  # In a busy pool, a few queries can each get the same process by chance.

# A build of SQLite may leave these out.
_SQLITE_EXTENSIONS = {
    "FTS5": "CREATE VIRTUAL TABLE probe USING fts5(words)",
    "JSON1": "SELECT * FROM json_each('{}')",
}
_SQLITE_FIX = (
    "Set DATABASE_URL to use PostgreSQL, or run Agency on a Python that comes with its own SQLite, "
    "such as one from uv or conda."
)


def check_database() -> None:
    """Raise CommandError with the cause and the fix. Takes no lock and writes nothing."""
    if connection.vendor == "sqlite":
        _check_sqlite()
    elif _shares_sessions():
        raise CommandError(
            "PostgreSQL is behind a pooler in transaction or statement mode, such as PgBouncer. Agency needs a session "
            "of its own for each connection, for locks, LISTEN and prepared statements. Connect to PostgreSQL "
            "directly, or set pool_mode = session for this database and restart the pooler."
        )


def _check_sqlite() -> None:
    if sqlite3.sqlite_version_info < MIN_SQLITE:
        needed = ".".join(map(str, MIN_SQLITE))
        raise CommandError(
            f"Agency needs SQLite {needed} or later, and this Python uses {sqlite3.sqlite_version}. {_SQLITE_FIX}"
        )
    with closing(sqlite3.connect(":memory:")) as scratch:
        for name, statement in _SQLITE_EXTENSIONS.items():
            try:
                scratch.execute(statement)
            except sqlite3.OperationalError:
                raise CommandError(
                    f"Agency needs SQLite's {name} extension, which this Python's SQLite lacks. {_SQLITE_FIX}"
                ) from None


def _shares_sessions() -> bool:
    """Whether a pooler moves connections between server processes. It doesn't tell its clients its mode."""
    connection.ensure_connection()
    first = connection.connection
    with connection.wrap_database_errors:
        if _server_pid(first) == first.info.backend_pid:  # A pooler makes up the id that it gives at login.
            return False
        with closing(psycopg.connect(**connection.get_connection_params(), autocommit=True)) as second:
            if not _gets_a_server(second):  # The pool is full, and our idle connection kept its place in it.
                return False
            # A pooler that reuses the latest process gives both the same one. One that rotates gives each several.
            seen = {(each is first, _server_pid(each)) for each in [first, first, second] * _POOL_PROBES}
    pids = {pid for _, pid in seen}
    return len(seen) != 2 or len(pids) != 2  # With sessions of their own, each keeps one process, and the two differ.


def _server_pid(session: psycopg.Connection[Any]) -> int:
    [(pid,)] = session.execute("SELECT pg_backend_pid()", prepare=False)
    return int(pid)


def _gets_a_server(session: psycopg.Connection[Any]) -> bool:
    """Run a query with a time limit. `statement_timeout` wouldn't cover the wait in a pooler's queue."""
    session.pgconn.send_query(b"SELECT 1")
    if not select.select([session], [], [], POOL_WAIT_SECONDS)[0]:
        return False
    while session.pgconn.get_result():
        pass
    return True
