"""Reports a second at 16 connections, on PostgreSQL alternating with Alerta 9.1, and on SQLite.

Alerta is installed into a throwaway virtual environment. `--alone` leaves it out.
"""

import asyncio
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx

from tests.benchmarks.harness import DATABASES, WORKERS, Connection, encoded, failure_report, installation
from tests.support.servers import eventually, free_port

CONNECTIONS, SECONDS, RUNS = 16, 8, 3
_numbers = itertools.count()


async def rate(port, authorization, path, make_body, seconds=SECONDS):
    async def keep_posting():
        connection, count = Connection(port, authorization), 0
        while time.monotonic() < end:
            await connection.request("POST", path, encoded(make_body(next(_numbers))))
            count += 1
        connection.close()
        return count

    start = time.monotonic()
    end = start + seconds
    return sum(await asyncio.gather(*(keep_posting() for _ in range(CONNECTIONS)))) / (time.monotonic() - start)


def report_with_traceback(number):
    """The usual report, with its traceback lengthened to 2 KB."""
    report = failure_report(number)
    frames = "".join(
        f'  File "/srv/jobs/step_{n}.py", line {n * 7}, in run_{n}\n    return step_{n + 1}(batch)\n' for n in range(26)
    )
    report["error"]["traceback"] = f"Traceback (most recent call last):\n{frames}{report['error']['message']}"
    return report


def alert(number):
    report = report_with_traceback(number)
    return {
        "resource": report["task_id"], "event": "TaskFailed", "environment": "Production", "service": ["ledger"],
        "severity": "major", "text": report["error"]["message"], "rawData": report["error"]["traceback"],
        "attributes": {"brief": report["brief"], "operation": report["operation"]},
    }  # fmt: skip


@contextmanager
def alerta(postgres):
    with tempfile.TemporaryDirectory(prefix="alerta-") as name:
        folder, port, key = Path(name), free_port(), os.urandom(16).hex()
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        packages = ["alerta-server[postgres]==9.1.*", "gunicorn", "setuptools<80"]
        subprocess.run([folder / "bin/pip", "install", "--quiet", *packages], check=True)
        postgres.query("CREATE DATABASE alerta")
        url = postgres.url.removesuffix("postgres") + "alerta"
        env = {**os.environ, "DATABASE_URL": url, "AUTH_REQUIRED": "True", "ADMIN_USERS": "admin", "SECRET_KEY": key}
        subprocess.run(
            [folder / "bin/alertad", "key", "--username", "admin", "--key", key],
            env=env,
            check=True,
            capture_output=True,
        )
        command = [folder / "bin/gunicorn", "--workers", "2", "--bind", f"127.0.0.1:{port}", "alerta:create_app()"]
        with subprocess.Popen(command, env=env, cwd=folder, stderr=subprocess.DEVNULL) as process:
            try:
                eventually(lambda: _is_up(port))
                yield port, f"Key {key}", "/alert", alert
            finally:
                process.terminate()


def _is_up(port):
    with suppress(httpx.TransportError):
        return httpx.get(f"http://127.0.0.1:{port}/_", trust_env=False).is_success


def measure(database):
    with installation(database) as server, ExitStack() as stack:
        server.start("--workers", WORKERS[database])
        bearer = f"Bearer {server.agent.token}"
        targets = {
            path: (server.port, bearer, f"/api/v1{path}", report_with_traceback)
            for path in ("/escalations", "/attempts")
        }
        if server.postgres and "--alone" not in sys.argv:
            targets["Alerta"] = stack.enter_context(alerta(server.postgres))
        rates = {name: [] for name in targets}
        for target in targets.values():
            asyncio.run(rate(*target, seconds=2))
        for _, (name, target) in itertools.product(range(RUNS), targets.items()):
            rates[name].append(asyncio.run(rate(*target)))
            time.sleep(3)  # Background duties catch up before the next run.
    for name, runs in rates.items():
        ratio = (
            f", {statistics.median(runs) / statistics.median(rates['Alerta']):.1f}× Alerta" if "Alerta" in rates else ""
        )
        print(f"{database} {name}: {statistics.median(runs):.0f} a second ({min(runs):.0f} to {max(runs):.0f}){ratio}")


if __name__ == "__main__":
    sample = report_with_traceback(1)
    print(f"Reports of {len(encoded(sample)):,} bytes, with a traceback of {len(sample['error']['traceback']):,}")
    print(f"The median of {RUNS} runs of {SECONDS} seconds")
    for database in [each for each in DATABASES if each in sys.argv] or DATABASES:
        measure(database)
