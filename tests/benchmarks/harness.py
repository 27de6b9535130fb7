"""Helpers for benchmarks that run a real server. All their traffic goes to loopback, and is bounded."""

import asyncio
import json
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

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


def processes(server):
    parent = psutil.Process(server.process.pid)
    return [parent, *parent.children(recursive=True)]


def percentile(values, share):
    return sorted(values)[min(int(len(values) * share), len(values) - 1)]


class Connection:
    """A minimal HTTP/1.1 client, because the load generator shares the cores with the server."""

    def __init__(self, port, authorization):
        self._port = port
        self._authorization = authorization
        self._streams = None

    async def request(self, method, path, body=b""):
        if self._streams is None:
            self._streams = await asyncio.open_connection("127.0.0.1", self._port)
        reader, writer = self._streams
        writer.write(
            f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: {self._authorization}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n".encode()
            + body
        )
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        answer = await reader.readexactly(int(head.split(b"content-length:")[1].split(b"\r\n")[0]))
        if b"connection: close" in head:
            self.close()
        assert head[9:10] == b"2", head + answer
        return answer

    def close(self):
        if self._streams:
            self._streams[1].close()
            self._streams = None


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
