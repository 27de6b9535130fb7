"""A caller with too many requests waits behind itself, and is refused when its line is too long."""

import json
import secrets
import select
import sqlite3
from contextlib import ExitStack, closing, contextmanager

import httpx
import psycopg
import pytest

from tests.support.calls import FAILURE
from tests.support.servers import eventually, log_in_over_http
from tests.support.sockets import begin_post, connect, response_on


@contextmanager
def writes_blocked(server):
    """Make every report wait on its thread."""
    if server.database_url:
        with psycopg.connect(server.database_url) as database:
            database.execute("LOCK TABLE escalations_task IN EXCLUSIVE MODE")
            yield
    else:
        with closing(sqlite3.connect(server.folder / "agency.sqlite3", timeout=30)) as database:
            database.execute("BEGIN IMMEDIATE")
            yield


def send_reports(stack, server, count, token):
    body = json.dumps({**FAILURE, "task_id": None}).encode()
    connections = [stack.enter_context(begin_post(server, len(body), token)) for _ in range(count)]
    for connection in connections:
        connection.sendall(body)
    return connections


def first_answer(connections):
    poller = select.poll()
    by_descriptor = {connection.fileno(): connection for connection in connections}
    for descriptor in by_descriptor:
        poller.register(descriptor, select.POLLIN)
    return by_descriptor[poller.poll(30_000)[0][0]]


@pytest.fixture
def browser(server):
    with httpx.Client(base_url=server.url, trust_env=False, timeout=30) as client:
        log_in_over_http(client, "operator")
        yield client


def test_a_caller_with_too_many_requests_gets_429_while_others_are_served(server, browser):
    escalation = server.agent.escalate()
    server.caller("billing-bot").escalate()
    with writes_blocked(server), ExitStack() as stack:
        refused = first_answer(send_reports(stack, server, 520, server.tokens["billing-bot"]))
        head = refused.recv(4096).lower()
        assert head.startswith(b"http/1.1 429")
        assert b"retry-after: 2" in head
        assert server.agent.get(f"/escalations/{escalation['id']}/attempts").status_code == 200
        assert browser.get("/").status_code == 200


def test_health_and_static_files_answer_while_every_api_thread_is_taken(server, browser):
    callers = [server.agent, server.caller("billing-bot")]
    for caller in callers:
        caller.escalate()
    with ExitStack() as stack:
        with writes_blocked(server):
            waiting = [each for caller in callers for each in send_reports(stack, server, 5, caller.token)]
            assert browser.get("/healthz").json() == {"status": "ok"}
            assert browser.get("/static/css/base.css").status_code == 200
            assert select.select(waiting, [], [], 0)[0] == []
        assert [response_on(connection)[0] for connection in waiting] == [201] * 10


def test_requests_whose_clients_have_gone_are_not_run(server, browser):
    server.agent.escalate()
    with writes_blocked(server):
        with ExitStack() as stack:
            send_reports(stack, server, 50, server.agent.token)
            browser.get("/healthz")  # By its answer, the server has read them.
        browser.get("/healthz")
    eventually(lambda: len(server.logged(status=499)) >= 47)
    assert len(server.agent.listed()) <= 1 + 3


def send_login(stack, server, source):
    """A wrong login, with an invented session."""
    body = f"username={secrets.token_hex(4)}&password=wrong&csrfmiddlewaretoken={'a' * 32}"
    connection = stack.enter_context(connect(server, source))
    connection.sendall(
        f"POST /login/ HTTP/1.1\r\nHost: a\r\nCookie: csrftoken={'a' * 32}; sessionid={secrets.token_hex(16)}\r\n"
        f"Content-Type: application/x-www-form-urlencoded\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
    )
    return connection


def test_logins_from_one_address_hold_up_neither_pages_nor_logins_from_another(server, browser):
    transport = httpx.HTTPTransport(local_address="127.0.0.3")
    with ExitStack() as stack, httpx.Client(base_url=server.url, transport=transport, timeout=30) as colleague:
        logins = [send_login(stack, server, "127.0.0.2") for _ in range(40)]
        status, page = response_on(logins[-1])
        assert (status, "Too many of your requests are already waiting" in page) == (429, True)
        assert browser.get("/").status_code == 200
        log_in_over_http(colleague, "colleague")


def test_more_callers_than_can_be_served_get_503(server):
    with ExitStack() as stack:
        logins = [send_login(stack, server, f"127.0.0.{number}") for number in range(2, 42)]
        status, page = response_on(logins[-1])
    assert (status, "more requests than it can answer" in page) == (503, True)
