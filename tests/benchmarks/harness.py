"""Helpers for benchmarks that run a real server. All their traffic goes to loopback, and is bounded."""

import asyncio
import json
import shutil
import sqlite3
import tempfile
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import psutil
import psycopg

from tests.support.postgres import Postgres
from tests.support.servers import Server, seed

DATABASES = ("postgresql", "sqlite")
WORKERS = {"postgresql": "2", "sqlite": "1"}


@contextmanager
def installation(database):
    """A seeded server that hasn't been started. Its `postgres` is None on SQLite."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="agency-bench-"))) / "data"
        postgres = stack.enter_context(Postgres(fsync=True)) if database == "postgresql" else None
        server = seed(Server(folder, postgres.url if postgres else ""))
        server.postgres = postgres
        stack.callback(server.close)
        yield server


@contextmanager
def copy_of(original):
    """A server on a copy of a stopped installation's data. There can be one at a time."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="agency-bench-"))) / "data"
        shutil.copytree(original.folder, folder)
        url = ""
        if postgres := original.postgres:
            postgres.query("CREATE DATABASE duplicate TEMPLATE postgres")
            stack.callback(postgres.query, "DROP DATABASE duplicate WITH (FORCE)")
            url = postgres.url.removesuffix("postgres") + "duplicate"
        yield stack.enter_context(closing(Server(folder, url, original.tokens)))


def count_rows(server, table, where):
    url = server.database_url
    with closing(psycopg.connect(url) if url else sqlite3.connect(server.folder / "agency.sqlite3")) as database:
        return database.execute(f"SELECT count(*) FROM escalations_{table} WHERE {where}").fetchone()[0]


def processes(server):
    parent = psutil.Process(server.process.pid)
    return [parent, *parent.children(recursive=True)]


def cpu_seconds(server):
    """Includes children that have exited, but not the PostgreSQL server."""
    return _total(server, lambda process: sum(process.cpu_times()[:4]))


def memory_bytes(server):
    return _total(server, lambda process: process.memory_info().rss)


def _total(server, read):
    while True:
        with suppress(psutil.NoSuchProcess):  # A child exited while they were being read.
            return sum(read(process) for process in processes(server))
        assert server.process.poll() is None, server.log


def percentile(values, share):
    return sorted(values)[min(int(len(values) * share), len(values) - 1)]


class Connection:
    """A minimal HTTP/1.1 client, because the load generator shares the cores with the server."""

    def __init__(self, port, authorization=None, *, headers=None, source=None):
        self._port = port
        self._source = source and (source, 0)
        self._headers = {"Host": "127.0.0.1", "Content-Type": "application/json", **(headers or {})}
        if authorization:
            self._headers["Authorization"] = authorization
        self._streams = None

    async def request(self, method, path, body=b""):
        status, answer = await self.exchange(method, path, body)
        assert status // 100 == 2, (status, answer)
        return answer

    async def exchange(self, method, path, body=b""):
        """Return the status and the body, whatever the status."""
        if self._streams is None:
            self._streams = await asyncio.open_connection("127.0.0.1", self._port, local_addr=self._source)
        reader, writer = self._streams
        writer.write(self.head(method, path, body) + body)
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        answer = await _read_body(reader, head)
        if b"connection: close" in head:
            self.close()
        return int(head[9:12]), answer

    def head(self, method, path, body):
        lines = "".join(
            f"{name}: {value}\r\n" for name, value in {"Content-Length": len(body), **self._headers}.items()
        )
        return f"{method} {path} HTTP/1.1\r\n{lines}\r\n".encode()

    def close(self):
        if self._streams:
            self._streams[1].transport.abort()
            self._streams = None


async def _read_body(reader, head):
    if b"content-length:" in head:
        return await reader.readexactly(int(head.split(b"content-length:")[1].split(b"\r\n")[0]))
    if b"transfer-encoding: chunked" not in head:
        return await reader.read()
    chunks = []
    while size := int(await reader.readuntil(b"\r\n"), 16):
        chunks.append((await reader.readexactly(size + 2))[:-2])
    await reader.readexactly(2)
    return b"".join(chunks)


def failure_report(number):
    """About 2 KB. Each is a new task with a new escalation, and there are 50 causes."""
    frames = "".join(
        f'  File "/srv/jobs/step_{n}.py", line {n * 7}, in run_{n}\n    return step_{n + 1}(batch)\n' for n in range(14)
    )
    name = "abcdefghij"[number % 10] + "vwxyz"[number // 10 % 5]
    cause = f"PermissionError: [Errno 13] Permission denied: 'ledgers/{name}.csv'"
    return {
        "task_id": f"ledger-{number}",
        "brief": {
            "task": f"Reconcile the ledger of customer {number} with the bank's statement, and list what differs",
            "acceptance_criteria": ["Every entry is matched or listed", "The totals agree to the cent"],
            "constraints": ["Change nothing in the bank's records"],
            "context": {"customer": number, "period": "2026-03", "remarks": "Entries in two currencies. " * 12},
        },
        "error": {"message": cause, "traceback": f"Traceback (most recent call last):\n{frames}{cause}"},
        "operation": {"name": "read_ledger", "args": {"customer": number}},
        "labels": {"env": "production"},
    }


def encoded(document):
    return json.dumps(document).encode()
