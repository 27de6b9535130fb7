"""A slow reader of a large response holds no thread, connection or cursor."""

import json
import socket
import sqlite3
from contextlib import ExitStack, closing

import httpx
import psycopg
import pytest

from tests.support.servers import eventually, log_in_over_http
from tests.support.sockets import connect

BRIEFS = 16
SIZE = 1 << 20


@pytest.fixture(scope="module")
def filled(module_installations, seeded):
    server = module_installations.make(seeded, env={"AGENCY_BROKER_URL": "memory://"}).start()  # No duties.
    for number in range(BRIEFS):
        server.agent.escalate(task_id=number, brief="x" * SIZE)
    return server


@pytest.fixture
def browser(filled):
    transport = httpx.HTTPTransport(socket_options=[(socket.SOL_SOCKET, socket.SO_RCVBUF, 64 << 10)])
    with httpx.Client(base_url=filled.url, transport=transport, timeout=30) as client:
        log_in_over_http(client, "auditor")
        yield client


def begin_export(stack, browser):
    form = {"csrfmiddlewaretoken": browser.cookies["csrftoken"], "format": "jsonl"}
    return stack.enter_context(browser.stream("POST", "/history/export/", data=form))


def has_reader(server):
    if server.database_url:
        with psycopg.connect(server.database_url) as database:
            busy = "state = 'idle in transaction' OR query ~* '^(FETCH|DECLARE)'"
            return (
                database.execute(
                    f"SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND ({busy})"
                ).rowcount
                > 0
            )
    with closing(sqlite3.connect(server.folder / "agency.sqlite3", timeout=10)) as database:
        return database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 1


def test_stalled_exports_hold_up_no_page_and_no_checkpoint_and_then_finish_whole(filled, browser):
    with ExitStack() as stack:
        exports = [begin_export(stack, browser) for _ in range(6)]
        assert browser.get("/history/").status_code == 200
        assert browser.get("/static/css/base.css").status_code == 200
        assert not has_reader(filled)
        for export in exports[:2]:
            records = [json.loads(line) for line in export.read().splitlines()]
            assert [(record["task_id"], len(record["brief"]["task"])) for record in records] == [
                (str(number), SIZE) for number in reversed(range(BRIEFS))
            ]


def test_an_abandoned_export_gives_up_its_place(browser):
    for _ in range(20):
        with ExitStack() as stack:
            assert begin_export(stack, browser).status_code == 200


def test_a_caller_with_too_much_unread_is_refused_before_its_request_has_any_effect(server):
    large = server.agent.escalate(brief="x" * (9 * SIZE))
    decided = server.agent.escalate(task_id="decided")
    server.operator.decide(decided, "abort", message="Stop")
    request = f"GET /api/v1/escalations/{large['id']} HTTP/1.1\r\nAuthorization: Bearer {server.agent.token}\r\n\r\n"
    with ExitStack() as stack:
        for _ in range(8):
            connection = stack.enter_context(connect(server))
            connection.sendall(request.encode())
            assert connection.recv(12) == b"HTTP/1.1 200"
        refused = server.agent.get(f"/escalations/{decided['id']}")
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "2")
        assert server.operator.get(f"/escalations/{decided['id']}").json()["fetched_at"] is None
    eventually(lambda: server.agent.get(f"/escalations/{decided['id']}").is_success)
