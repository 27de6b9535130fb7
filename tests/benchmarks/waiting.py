"""Many agents waiting at once: their cost, and how quickly a decision reaches one.

python -m tests.benchmarks.waiting [AGENTS] [postgresql|sqlite]
"""

import asyncio
import json
import resource
import sys
import time

from tests.benchmarks.harness import DATABASES, WORKERS, Connection, encoded, installation, percentile, processes

# With the 500 that are decided, 19,000 is the most that fits under a limit of 20,000 open files.
AGENT_COUNTS = (5_000, 19_000)
DECISIONS = 500
POLL_SECONDS = 60


async def file_all(server, count):
    async def file_some(numbers):
        connection = Connection(server.port, f"Bearer {server.agent.token}")
        bodies = (
            encoded({"task_id": number, "brief": "Sync the ledger", "error": "403 Forbidden"}) for number in numbers
        )
        ids = [json.loads(await connection.request("POST", "/api/v1/escalations", body))["id"] for body in bodies]
        connection.close()
        return ids

    return [each for ids in await asyncio.gather(*(file_some(range(n, count, 8)) for n in range(8))) for each in ids]


async def wait(server, escalation_id, delay):
    await asyncio.sleep(delay)
    connection = Connection(server.port, f"Bearer {server.agent.token}")
    path = f"/api/v1/escalations/{escalation_id}/decision?wait={POLL_SECONDS}"
    try:
        while json.loads(await connection.request("GET", path))["state"] == "open":
            pass
        return time.perf_counter()
    finally:
        connection.close()


async def measure(server, count):
    ids = await file_all(server, count + DECISIONS)
    # Agents start evenly over one poll's length, so that polls keep ending and restarting during the decisions.
    agents = {each: asyncio.create_task(wait(server, each, POLL_SECONDS * n / len(ids))) for n, each in enumerate(ids)}
    await asyncio.sleep(POLL_SECONDS + 5)
    operator, delays = Connection(server.port, f"Bearer {server.operator.token}"), []
    for each in ids[:: len(ids) // DECISIONS][:DECISIONS]:
        sent = time.perf_counter()
        await operator.request("POST", f"/api/v1/escalations/{each}/decision", b'{"action": "resubmit"}')
        delays.append(await asyncio.wait_for(agents.pop(each), 90) - sent)
        await asyncio.sleep(0.03)
    failed = sum(agent.done() for agent in agents.values())
    cost = _cost(server)
    for agent in agents.values():
        agent.cancel()
    await asyncio.gather(*agents.values(), return_exceptions=True)
    operator.close()
    median, worst = (percentile(delays, share) * 1000 for share in (0.5, 0.99))
    waiting = f"{len(agents) - failed:,} waiting ({failed} failed), {cost}"
    return f"{waiting}; decision in {median:.0f} ms, 99th percentile {worst:.0f} ms"


def _cost(server):
    running = processes(server)
    threads, memory = sum(each.num_threads() for each in running), sum(each.memory_info().rss for each in running)
    cost = f"{threads} threads, {memory / 1e6:.0f} MB"
    if server.postgres:
        others = (
            "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
        )
        cost += f", {server.postgres.query(others)[0][0]} database connections"
    return cost


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    for database in [each for each in DATABASES if each in sys.argv] or DATABASES:
        for count in [int(each) for each in sys.argv[1:] if each.isdigit()] or AGENT_COUNTS:
            with installation(database) as server:
                print(
                    f"{database}: {asyncio.run(measure(server.start('--workers', WORKERS[database]), count))}",
                    flush=True,
                )
