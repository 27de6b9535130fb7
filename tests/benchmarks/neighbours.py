"""A well-behaved agent and operator beside each of eleven loads, and the CPU that costly reports take.

python -m tests.benchmarks.neighbours [postgresql|sqlite] [LOAD ...] [cpu]

Each load gets a new server on a copy of the same data, and runs in its own process. `!` marks a missed target.
"""

import asyncio
import itertools
import json
import multiprocessing
import signal
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import asynccontextmanager, closing, contextmanager
from types import SimpleNamespace

import httpx

from tests.benchmarks import neighbours_loads as loads
from tests.benchmarks.harness import (
    DATABASES,
    WORKERS,
    Connection,
    copy_of,
    cpu_seconds,
    failure_report,
    installation,
    memory_bytes,
    percentile,
)
from tests.benchmarks.neighbours_loads import LOADS, SECONDS, as_agent, as_user, ask, repeat, report
from tests.support.servers import log_in_over_http

MAX_P99_RATIO = 5
MAX_HEALTH_SECONDS = 1
MAX_CPU_RATIO = 2
MAX_RUNAWAY_CPU_SECONDS = 2.5  # The limit of 2, and starting a process.
REPORTS_A_SECOND = 10  # Each is followed by a read of its decision.
TURNS = 3
_ROW = "{:12}{:>8}{:>8}{:>8}{:>8}{:>10}{:>8}{:>10}{:>8}  {}"

misses = []


def marked(text, missed, what):
    if missed:
        misses.append(what)
    return text + ("!" if missed else " ")


def set_up(original):
    """Log the users in and open the operator's case, for every copy to have."""
    original.start()
    original.case_path = f"/escalations/{original.agent.escalate(**failure_report(-1))['id']}/"
    original.sessions = {}
    for name in ("operator", "admin", "auditor", "colleague"):
        with httpx.Client(base_url=original.url, trust_env=False, timeout=60) as browser:
            log_in_over_http(browser, name)
            original.sessions[name] = browser.cookies["sessionid"]
    original.stop(signal.SIGTERM)


@contextmanager
def warm_server(original, database, preparation):
    """Yield a running copy, in a form that can be sent to another process, and the result of `preparation`."""
    with copy_of(original) as running:
        running.start("--workers", WORKERS[database])
        shared = {name: getattr(running, name) for name in ("port", "folder", "database_url", "tokens")}
        server = SimpleNamespace(**shared, sessions=original.sessions, case_path=original.case_path)
        asyncio.run(until_quiet(running))  # `start` returns when the first process answers.
        asyncio.run(warm_up(server))
        code = f"import json; from tests.benchmarks.neighbours_data import *; print(json.dumps({preparation}))"
        yield running, server, preparation and json.loads(running.python(code))


def pages(server):
    return "/", server.case_path, "/static/css/base.css"


async def warm_up(server):
    """Use several connections at once, to reach every process and thread."""

    async def work():
        await report_and_read(server)
        with closing(as_user(server, "operator")) as connection:
            for path in pages(server):
                await connection.request("GET", path)

    await asyncio.gather(*(work() for _ in range(12)))


async def report_and_read(server, delay=0):
    await asyncio.sleep(delay)
    with closing(as_agent(server, "ledger-bot")) as connection:
        filed = await report(connection)
        if filed.status != 201:
            return [filed]
        return [filed, await ask(connection, "GET", f"{loads.REPORTS}/{json.loads(filed.body)['id']}/decision")]


async def behave_well(server):
    """Return the answers of the agent, the operator and `/healthz`.

    The agent's reports start on schedule, whether or not earlier ones were answered. Otherwise a long stall would
    be a single sample, which a percentile ignores.
    """
    paths = itertools.cycle(pages(server))
    operator, health, *agent = await asyncio.gather(
        repeat(lambda: as_user(server, "operator"), lambda each: ask(each, "GET", next(paths)), every=0.25),
        repeat(lambda: Connection(server.port), lambda each: ask(each, "GET", "/healthz"), every=0.1),
        *(report_and_read(server, number / REPORTS_A_SECOND) for number in range(SECONDS * REPORTS_A_SECOND)),
    )
    return [answer for answers in agent for answer in answers], operator, health


def run(function, *arguments):
    return asyncio.run(function(*arguments)) if function else ""


def measure_beside(original, database, name, alone=None):
    """Print the load's row, and return the agent's 99th percentile."""
    load, preparation = LOADS.get(name, (None, None))
    with (
        warm_server(original, database, preparation) as (running, server, prepared),
        ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool,
    ):
        before = peak = memory_bytes(running)
        loading = pool.submit(run, load, server, prepared)
        behaving = pool.submit(run, behave_well, server)
        while not (loading.done() and behaving.done()):
            peak = max(peak, memory_bytes(running))
            time.sleep(0.1)
    agent, operator, health = behaving.result()
    p99 = milliseconds(agent, 0.99)
    ratio = p99 / (alone or p99)
    slowest = milliseconds(health, 1)
    where = f"{database} {name}"
    row = _ROW.format(
        name,
        f"{milliseconds(agent, 0.5):.0f}",
        f"{p99:.0f}",
        marked(f"{ratio:.1f}×", ratio > MAX_P99_RATIO, where),
        marked(f"{failures(agent)}", failures(agent), where),
        f"{milliseconds(operator, 0.95):.0f}",
        marked(f"{failures(operator)}", failures(operator), where),
        marked(f"{slowest:.0f}", slowest >= MAX_HEALTH_SECONDS * 1000 or failures(health), where),
        f"{(peak - before) / 1e6:+.0f}",
        loading.result(),
    )
    print(row, flush=True)
    return p99


def milliseconds(answers, share):
    return percentile([answer.seconds for answer in answers], share) * 1000


def failures(answers):
    return sum(answer.status not in (200, 201) for answer in answers)


async def until_quiet(running):
    """Wait up to five seconds for the server to finish what it is doing."""
    for _ in range(20):
        before = cpu_seconds(running)
        await asyncio.sleep(0.25)
        if cpu_seconds(running) - before < 0.035:
            return


async def idle_share(running):
    """The share of a core that the server uses in five seconds, in which it rechecks each parked poll once."""
    before = cpu_seconds(running)
    await asyncio.sleep(5)
    return (cpu_seconds(running) - before) / 5


async def cpu_per_report(running, connection, idle, schema=None):
    """Reports are spaced out, because the wake-ups of a burst would merge. What an idle server uses is left out."""
    before, started, count = cpu_seconds(running), time.monotonic(), 0
    with closing(connection):
        while time.monotonic() < started + 2:
            answer = await report(connection, timeout=60, **({"result_schema": schema()} if schema else {}))
            assert answer.status == 201, answer
            count += 1
            await asyncio.sleep(0.05 - answer.seconds)
    await until_quiet(running)
    return (cpu_seconds(running) - before - idle * (time.monotonic() - started)) / count


@asynccontextmanager
async def parked(running, server, tokens):
    connections, polls = [Connection(server.port, f"Bearer {token}") for token in tokens], []
    for connection in connections:
        polls.append(asyncio.create_task(ask(connection, "GET", "/api/v1/inbox?wait=60", timeout=70)))
        await asyncio.sleep(0.01)  # All at once, some might be refused as an overload.
    await until_quiet(running)
    yield
    if answered := [poll.result() for poll in polls if poll.done()]:
        print(marked(f"These polls didn't stay parked: {loads.statuses(answered)}", True, "parking supervisors"))
    for connection in connections:
        connection.close()
    await asyncio.gather(*polls)
    await until_quiet(running)


async def measure_cpu(running, server, tokens, database):
    await until_quiet(running)
    idle = await idle_share(running)
    plain, with_schema, beside_parked = [], [], []
    for turn in range(TURNS):
        plain.append(await cpu_per_report(running, as_agent(server, "ledger-bot"), idle))
        with_schema.append(await cpu_per_report(running, as_agent(server, "ledger-bot"), idle, loads.nested_schema))
        async with parked(running, server, tokens):
            # billing-bot has a supervisor, so each of its reports wakes an inbox.
            beside_parked.append(await cpu_per_report(running, as_agent(server), idle))
            if turn == 0:
                idle_parked = await idle_share(running)
    print(f"\nServer CPU for one report: the median of {TURNS} turns")
    for name, turns in {"plain": plain, "with a new schema": with_schema, "beside 100 parked": beside_parked}.items():
        cost = statistics.median(turns)
        ratio = cost / statistics.median(plain)
        print(
            f"{name:20}{cost * 1000:8.1f} ms{marked(f'{ratio:7.1f}×', ratio > MAX_CPU_RATIO, f'{database} CPU {name}')}"
        )
    print(f"Idle: {idle:.0%} of a core, and {idle_parked:.0%} with 100 supervisors parked")

    before = cpu_seconds(running)
    with closing(as_agent(server)) as connection:
        answer = await report(connection, timeout=30, result_schema=loads.runaway_schema())
    await until_quiet(running)
    used = cpu_seconds(running) - before - idle * answer.seconds
    missed = answer.status != 422 or used > MAX_RUNAWAY_CPU_SECONDS
    text = f"A runaway schema: {answer.status} after {answer.seconds:.1f} s, and {used:.1f} s of CPU"
    print(marked(text, missed, f"{database} runaway schema"), flush=True)


def measure(database, names):
    with installation(database) as original:
        set_up(original)
        print(f"\n{database}: times in ms, memory in MB. A request fails after {loads.TIMEOUT} s.")
        if beside := [name for name in names if name in LOADS]:
            print(_ROW.format("", "Agent", "", "", "", "Operator", "", "/healthz", "Memory", "").rstrip())
            print(_ROW.format("Load", "median", "p99", "ratio", "failed", "p95", "failed", "slowest", "peak", "It got"))
            alone = measure_beside(original, database, "alone")
            for name in beside:
                measure_beside(original, database, name, alone)
        if "cpu" in names:
            with warm_server(original, database, "add_supervisors(100)") as (running, server, tokens):
                asyncio.run(measure_cpu(running, server, tokens, database))


if __name__ == "__main__":
    parts = [*LOADS, "cpu"]
    if unknown := set(sys.argv[1:]) - {*DATABASES, *parts}:
        sys.exit(f"Unknown: {', '.join(sorted(unknown))}. Choose from: {', '.join([*DATABASES, *parts])}.")
    for database in [each for each in DATABASES if each in sys.argv] or DATABASES:
        measure(database, [each for each in parts if each in sys.argv] or parts)
    if misses:
        sys.exit(f"\nMissed: {', '.join(dict.fromkeys(misses))}.")
