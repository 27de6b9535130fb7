"""What one connection may send, and for how long."""

import json
import time
import urllib.error
import urllib.request
from contextlib import ExitStack

import httpx
import psutil
import pytest

from tests.support.calls import FAILURE
from tests.support.servers import eventually, log_in_over_http
from tests.support.sockets import begin_post, connect, response_on

MEBIBYTE = 1 << 20


@pytest.fixture(scope="module")
def impatient(module_installations, seeded):
    env = {"_AGENCY_BODY_TIMEOUT_SECONDS": "1", "_AGENCY_IDLE_TIMEOUT_SECONDS": "2"}
    return module_installations.make(seeded, env).start()


def is_closed(connection):
    try:
        return connection.recv(1) == b""
    except ConnectionResetError:
        return True


@pytest.mark.parametrize(("size", "status"), [(64 << 10, 200), ((64 << 10) + 1, 431)])
def test_a_requests_head_may_have_64_kibibytes(shared_server, size, status):
    with connect(shared_server) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: a\r\nX-Long: ".ljust(size - 4, b"x") + b"\r\n\r\n")
        answer = response_on(connection)
    assert (answer[0], "64 KiB" in answer[1]) == (status, status == 431)


def test_each_request_on_a_connection_gets_the_whole_limit(shared_server):
    with httpx.Client(base_url=shared_server.url, headers={"X-Long": "x" * 50_000}, trust_env=False) as client:
        assert [client.get("/healthz").status_code for _ in range(3)] == [200] * 3


@pytest.mark.parametrize(
    "start",
    [b"GET /healthz HTTP/1.1\r\nX: ", b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nX: "],
)
def test_an_endless_header_or_trailer_is_cut_off(shared_server, start):
    with connect(shared_server) as connection, pytest.raises(ConnectionError):
        connection.sendall(start + b"x" * (48 * MEBIBYTE))


@pytest.mark.parametrize(("path", "status"), [("/api/v1/escalations", 401), ("/settings/", 302), ("/login/", 302)])
def test_a_large_body_from_a_stranger_is_refused_before_it_is_sent(shared_server, path, status):
    with begin_post(shared_server, 10 * MEBIBYTE, "wrong", path) as connection:
        assert response_on(connection)[0] == status


def test_unfinished_uploads_from_strangers_are_not_kept_in_memory(shared_server):
    process = psutil.Process(shared_server.process.pid)
    before = process.memory_info().rss
    with ExitStack() as stack:
        for _ in range(15):
            stack.enter_context(begin_post(shared_server, 10 * MEBIBYTE)).sendall(b"x" * (10 * MEBIBYTE - 1))
        assert process.memory_info().rss - before < 50 * MEBIBYTE


def test_a_large_body_is_accepted_as_a_tokens_or_a_sessions_first_request(server):
    brief = {"task": "Load", "rows": "x" * MEBIBYTE}
    escalation = server.agent.escalate(brief=brief)
    assert escalation["brief"] == brief
    with httpx.Client(base_url=server.url, trust_env=False, timeout=30) as browser:
        log_in_over_http(browser, "operator")
        server.stop()
        server.start()
        form = {"csrfmiddlewaretoken": browser.cookies["csrftoken"], "format": "jsonl", "padding": "x" * MEBIBYTE}
        assert browser.post("/history/export/", data=form).json()["brief"] == brief


def test_a_revoked_token_is_refused_though_it_was_valid_before(server):
    server.agent.escalate()
    server.python("from escalations.models import Token; Token.objects.all().delete()")
    assert server.agent.post("/escalations", FAILURE | {"brief": "x" * MEBIBYTE}).status_code == 401
    with begin_post(server, MEBIBYTE, server.agent.token) as connection:
        assert response_on(connection)[0] == 401


def test_one_agents_stalled_uploads_leave_room_for_anothers(shared_server):
    with ExitStack() as stack:
        for _ in range(30):
            stack.enter_context(begin_post(shared_server, MEBIBYTE, shared_server.tokens["billing-bot"]))
        assert shared_server.agent.post("/escalations", FAILURE | {"brief": "x" * MEBIBYTE}).status_code == 201


@pytest.mark.parametrize("length", [100, MEBIBYTE])
def test_a_body_that_stalls_gets_408(impatient, length):
    with begin_post(impatient, length, impatient.agent.token) as connection:
        connection.sendall(b'{"brief": ')
        status, body = response_on(connection)
        assert (status, is_closed(connection)) == (408, True)
    assert "stopped arriving" in json.loads(body)["detail"]


@pytest.mark.parametrize("sent", [b"", b"GET /healthz HTTP/1.1\r\nHost"])
@pytest.mark.parametrize("is_reused", [False, True])
def test_a_connection_that_sends_no_whole_request_is_closed(impatient, sent, is_reused):
    with connect(impatient) as connection:
        if is_reused:
            connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n")
            response_on(connection)
        connection.sendall(sent)
        assert is_closed(connection)


def test_a_long_poll_outlasts_both_timeouts(impatient):
    assert impatient.agent.poll(impatient.agent.escalate(), wait=3) == {"state": "open", "decision": None}


def test_a_client_that_never_reads_its_response_is_dropped(impatient):
    escalation = impatient.agent.escalate(brief="x" * (9 * MEBIBYTE))
    process = psutil.Process(impatient.process.pid)
    with connect(impatient) as connection:
        head = f"GET /api/v1/escalations/{escalation['id']} HTTP/1.1\r\nAuthorization: Bearer {impatient.agent.token}"
        connection.sendall(f"{head}\r\nHost: a\r\n\r\n".encode())
        assert connection.recv(12) == b"HTTP/1.1 200"
        eventually(lambda: connection.getsockname() not in [each.raddr for each in process.net_connections()])


def test_a_client_that_reads_slowly_gets_its_whole_response(impatient):
    escalation = impatient.agent.escalate(brief="x" * (6 * MEBIBYTE))
    received = 0
    with impatient.agent.http.stream("GET", f"/escalations/{escalation['id']}") as response:
        for number, chunk in enumerate(response.iter_raw(32 << 10)):
            received += len(chunk)
            time.sleep(0.1 if number < 50 else 0)  # Slow for over twice the timeout.
    assert received == int(response.headers["Content-Length"])


@pytest.mark.parametrize(("size", "status"), [(8 * MEBIBYTE, 401), (20 * MEBIBYTE, 413)])
def test_a_client_that_sends_everything_before_it_reads_gets_its_refusal(shared_server, size, status):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError) as refusal:
        opener.open(f"{shared_server.url}/api/v1/escalations", b"x" * size, timeout=30)
    with refusal.value as response:
        assert (json.load(response)["status"], response.headers["Connection"]) == (status, "close")
