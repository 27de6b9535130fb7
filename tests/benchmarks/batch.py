"""How long a batch of 5,000 takes, and what it does to the reports that arrive meanwhile.

Name `sqlite` or `postgresql` for one database alone. With `--canary` the batch goes out in waves.
"""

import asyncio
import itertools
import json
import sys
import time

from tests.benchmarks.harness import DATABASES, WORKERS, Connection, encoded, failure_report, installation, percentile

SIZE, REPORTERS, REPORT_GAP, QUIET_SECONDS, GIVE_UP_SECONDS = 5_000, 4, 0.08, 5, 300
_numbers = itertools.count()


async def report(connection):
    answer = await connection.request("POST", "/api/v1/escalations", encoded(failure_report(next(_numbers))))
    return json.loads(answer)["id"]


async def fill(connect):
    async def some(connection):
        return [await report(connection) for _ in range(SIZE // 8)]

    return [id for ids in await asyncio.gather(*(some(connect()) for _ in range(8))) for id in ids]


async def latencies_during(work, connect):
    async def keep_reporting(connection):
        while not job.done():
            start = time.monotonic()
            await report(connection)
            latencies.append(time.monotonic() - start)
            await asyncio.sleep(REPORT_GAP)

    job, latencies = asyncio.create_task(asyncio.wait_for(work, GIVE_UP_SECONDS)), []
    await asyncio.gather(job, *(keep_reporting(connect()) for _ in range(REPORTERS)))
    return latencies


async def decide(operator, ids):
    decision = {"action": "resubmit", "message": "Access is restored.", "patch": {"context": {"share": "mirror"}}}
    body = {"escalation_ids": ids, "decision": decision, "canary": "--canary" in sys.argv}
    batch = json.loads(await operator.request("POST", "/api/v1/batches", encoded(body)))
    await operator.request("POST", f"/api/v1/batches/{batch['id']}/release")
    while batch["state"] != "done":
        await asyncio.sleep(1)
        batch = json.loads(await operator.request("GET", f"/api/v1/batches/{batch['id']}"))
    assert len(batch["decided"]) == SIZE


def describe(latencies):
    shares = {"median": 0.5, "99th percentile": 0.99, "slowest": 1}
    figures = ", ".join(f"{name} {percentile(latencies, share) * 1000:.0f} ms" for name, share in shares.items())
    return f"{len(latencies):,} reports, {figures}"


async def measure(database, server):
    connections = []

    def connect(name="ledger-bot"):
        connections.append(Connection(server.port, f"Bearer {server.tokens[name]}"))
        return connections[-1]

    ids = await fill(connect)
    quiet = await latencies_during(asyncio.sleep(QUIET_SECONDS), connect)
    start = time.monotonic()
    busy = await latencies_during(decide(connect("operator"), ids), connect)
    print(f"{database}: {SIZE:,} decided in {time.monotonic() - start:.1f} s")
    print(f"  before the batch: {describe(quiet)}\n  during the batch: {describe(busy)}")
    for connection in connections:
        connection.close()


if __name__ == "__main__":
    for database in [each for each in DATABASES if each in sys.argv] or DATABASES:
        with installation(database) as server:
            asyncio.run(measure(database, server.start("--workers", WORKERS[database])))
