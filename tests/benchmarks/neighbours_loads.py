"""The loads of the `neighbours` benchmark. Each runs for about SECONDS, accepts any answer, and returns what it saw."""

import asyncio
import itertools
import json
import random
import socket
import time
from collections import Counter
from contextlib import closing, suppress
from typing import NamedTuple

from tests.benchmarks.harness import Connection, count_rows, encoded, failure_report
from tests.support.calls import FAILURE

SECONDS = 10
TIMEOUT = 10
MIB = 1 << 20
REPORTS = "/api/v1/escalations"
RESULT = {"customer": {"name": "Acme", "postcode": "12345"}, "lines": [{"sku": "AB-1", "quantity": 2}]}
_CSRF = "c" * 32
_FORM = {"Content-Type": "application/x-www-form-urlencoded", "X-CSRFToken": _CSRF, "Cookie": f"csrftoken={_CSRF}"}


class Answer(NamedTuple):
    status: int | str  # Or "timeout" or "closed".
    body: bytes
    seconds: float


def new_number():
    """Random rather than counted, because several processes report for the same agent."""
    return random.getrandbits(48)


async def ask(connection, method, path, body=b"", timeout=TIMEOUT):
    started = time.perf_counter()
    try:
        status, answer = await asyncio.wait_for(connection.exchange(method, path, body), timeout)
    except (OSError, EOFError) as error:
        connection.close()
        status, answer = "timeout" if isinstance(error, TimeoutError) else "closed", b""
    return Answer(status, answer, time.perf_counter() - started)


async def repeat(connect, send, *, every, clients=1):
    """Each client awaits `send(connection)` at most once in `every` seconds. Return all the results."""
    results = []
    end = time.monotonic() + SECONDS

    async def client(number):
        await asyncio.sleep(every * number / clients)
        with closing(connect()) as connection:
            while (started := time.monotonic()) < end:
                results.append(await send(connection))
                await asyncio.sleep(min(started + every, end) - time.monotonic())

    await asyncio.gather(*(client(number) for number in range(clients)))
    return results


def as_agent(server, name="billing-bot"):
    return Connection(server.port, f"Bearer {server.tokens[name]}")


def as_user(server, name):
    return Connection(server.port, headers=_FORM | {"Cookie": f"csrftoken={_CSRF}; sessionid={server.sessions[name]}"})


def report(connection, timeout=TIMEOUT, **fields):
    return ask(connection, "POST", REPORTS, encoded(failure_report(new_number()) | fields), timeout)


def tally(statuses):
    return ", ".join(f"{count} × {status}" for status, count in Counter(statuses).most_common())


def statuses(answers):
    return tally(answer.status for answer in answers)


def nested_schema():
    """A new one each time, as Pydantic writes it for nested models. RESULT matches it."""

    def model(title, **properties):
        titled = {name: {"title": name.title(), **field} for name, field in properties.items()}
        return {"properties": titled, "required": list(properties)[:2], "title": title, "type": "object"}

    number = new_number()
    customer = model("Customer", name={"type": "string"}, postcode={"pattern": r"^\d{5}$", "type": "string"})
    line = model("Line", sku={"pattern": r"^[A-Z]+-\d+$", "type": "string"}, quantity={"minimum": 1, "type": "integer"})
    fields = {
        "customer": {"$ref": "#/$defs/Customer"},
        "lines": {"items": {"$ref": "#/$defs/Line"}, "type": "array"},
        f"note_{number}": {"anyOf": [{"type": "string"}, {"type": "null"}], "default": None},
    }
    return {"$defs": {"Customer": customer, "Line": line}, **model(f"Invoice{number}", **fields)}


def runaway_schema():
    """A new one each time, whose references multiply to 9 ** 30."""
    levels = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 9} for n in range(30)} | {"d30": {}}
    return {"$defs": levels, "$ref": "#/$defs/d0", "title": f"Runaway{new_number()}"}


async def poll_inboxes(server, tokens, wait):
    def poll(connection):
        return ask(connection, "GET", f"/api/v1/inbox?wait={wait}", timeout=SECONDS + 1)

    loops = (repeat(lambda token=token: Connection(server.port, f"Bearer {token}"), poll, every=1) for token in tokens)
    return [answer for answers in await asyncio.gather(*loops) for answer in answers]


async def deadlines(server, prepared):
    """2,000 deadlines fall together, while ten supervisors poll and a colleague lists."""
    deadline, tokens = prepared

    async def settle():
        while left := count_rows(server, "escalation", "state = 'open' AND deadline_at IS NOT NULL"):
            if time.time() > deadline + 40:
                return f"{left} still open after 40 s"
            await asyncio.sleep(0.5)
        return f"settled in {time.time() - deadline:.0f} s"

    lists = repeat(lambda: as_agent(server, "colleague"), lambda each: ask(each, "GET", REPORTS), every=0.5)
    settled, listed, polled = await asyncio.gather(settle(), lists, poll_inboxes(server, tokens, wait=1))
    return f"{settled}; {statuses(listed + polled)}"


async def supervisors(server, tokens):
    """100 supervisors are parked, while five reports a second go to another one."""
    reports = repeat(lambda: as_agent(server), report, every=0.2)
    reported, _ = await asyncio.gather(reports, poll_inboxes(server, tokens, wait=60))
    return f"reports: {statuses(reported)}"


async def schemas(server, _):
    """Up to ten reports a second, each with a new nested schema, that a rule resolves."""

    def send(connection):
        return report(connection, error=FAILURE["error"], operation=None, result_schema=nested_schema())

    answers = await repeat(lambda: as_agent(server), send, every=0.4, clients=4)
    return f"{statuses(answers)}; the rule resolved {count_rows(server, 'rulehit', 'TRUE')}"


async def exports(server, _):
    """Four downloads of 25 MB, each read at 40 KB a second."""
    loop = asyncio.get_running_loop()

    async def download(name):
        received, body = b"", b"format=jsonl"
        with socket.socket() as client:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.setblocking(False)
            with suppress(OSError):  # A timeout is one too.
                async with asyncio.timeout(SECONDS):
                    await loop.sock_connect(client, ("127.0.0.1", server.port))
                    await loop.sock_sendall(client, as_user(server, name).head("POST", "/history/export/", body) + body)
                    while chunk := await loop.sock_recv(client, 4096):
                        received += chunk
                        await asyncio.sleep(0.1)
        return received[9:12].decode() or "no answer"

    fact = tally(await asyncio.gather(*(download(name) for name in ("admin", "auditor", "colleague", "colleague"))))
    if server.database_url:
        return fact
    await asyncio.sleep(2)
    return f"{fact}; WAL {(server.folder / 'agency.sqlite3-wal').stat().st_size / 1e6:.0f} MB after"


async def logins(server, _):
    """Up to 40 wrong logins a second from another address, each under a new name."""

    def send(connection):
        return ask(connection, "POST", "/login/", f"username=guest{new_number()}&password=wrong".encode())

    before = count_rows(server, "event", "task_id IS NULL")
    answers = await repeat(
        lambda: Connection(server.port, headers=_FORM, source="127.0.0.2"), send, every=0.4, clients=16
    )
    return f"{statuses(answers)}; {count_rows(server, 'event', 'task_id IS NULL') - before} events"


async def uploads(server, _):
    """30 uploads of 10 MiB with no token, which never send their last byte."""
    body = b" " * (10 * MIB - 1)

    async def upload():
        with closing(Connection(server.port, headers={"Content-Length": 10 * MIB})) as connection:
            status = (await ask(connection, "POST", REPORTS, body, timeout=SECONDS)).status
        return "still held" if status == "timeout" else status

    return tally(await asyncio.gather(*(upload() for _ in range(30))))


async def header(server, _):
    """A request with a header of 48 MiB, every two seconds."""
    headers = {"X-Padding": "a" * 48 * MIB}
    answers = await repeat(
        lambda: Connection(server.port, headers=headers), lambda each: ask(each, "GET", "/healthz"), every=2
    )
    return statuses(answers)


async def repeats(server, _):
    """100 clients that give up on a report after 0.25 s and send another: 400 a second."""
    answers = await repeat(lambda: as_agent(server), lambda each: report(each, timeout=0.25), every=0.25, clients=100)
    with closing(as_agent(server)) as connection:
        last = await report(connection)
    return f"{statuses(answers)}; then {last.status} in {last.seconds:.1f} s"


async def agents(server, _):
    """With 2,000 agents, an admin opens a page every second."""
    paths = {"case": server.case_path, "agents": "/agents/", "settings": "/settings/default/agents/"}
    names = itertools.cycle(paths)

    async def visit(connection):
        name = next(names)
        answer = await ask(connection, "GET", paths[name])
        return name, f"{len(answer.body) / 1000:,.0f} KB" if answer.status == 200 else answer.status

    sizes = dict(await repeat(lambda: as_user(server, "admin"), visit, every=1))
    return ", ".join(f"{name} {size}" for name, size in sizes.items())


async def attempts(server, escalation_id):
    """An agent reads its case of 40 attempts of 1 MB, every two seconds."""
    path = f"{REPORTS}/{escalation_id}"
    answers = await repeat(lambda: as_agent(server), lambda each: ask(each, "GET", path), every=2)
    body = next((answer.body for answer in answers if answer.status == 200), b'{"attempts": []}')
    return f"{statuses(answers)}; {len(body) / 1e6:.0f} MB, {len(json.loads(body)['attempts'])} attempts"


async def runaways(server, _):
    """An agent keeps sending runaway schemas, on four connections."""
    answers = await repeat(
        lambda: as_agent(server), lambda each: report(each, result_schema=runaway_schema()), every=0.4, clients=4
    )
    return statuses(answers)


# Each load, and the call in `neighbours_data` that prepares it. The load gets that call's result.
LOADS = {
    "deadlines": (deadlines, "add_deadlines(2000, supervisors=10)"),
    "supervisors": (supervisors, "add_supervisors(100)"),
    "schemas": (schemas, f"add_rule({RESULT})"),
    "exports": (exports, "add_history(3000)"),
    "logins": (logins, None),
    "uploads": (uploads, None),
    "header": (header, None),
    "repeats": (repeats, None),
    "agents": (agents, "add_agents(2000)"),
    "attempts": (attempts, "add_large_case(40)"),
    "runaways": (runaways, None),
}
