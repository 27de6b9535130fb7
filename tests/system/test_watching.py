"""Metrics and logs, from a real server."""

import json
import os
import pty
import signal
import subprocess

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.calls import FAILURE
from tests.support.servers import eventually, free_port
from tests.support.waiting import WaitingAgent, wait_until_parked

TOKEN = "a-token-for-metrics"


@pytest.fixture(scope="module")
def server(module_installations, seeded):
    env = {"AGENCY_METRICS_TOKEN": TOKEN, "AGENCY_LOG_LEVEL": "debug", "AGENCY_OUTBOUND_ALLOW": "127.0.0.1"}
    return module_installations.make(seeded, env).start("--workers", "2")


def get(server, path, **headers):
    return httpx.get(server.url + path, headers=headers, trust_env=False, verify=False, timeout=30)


def metrics(server):
    families = text_string_to_metric_families(get(server, "/metrics", Authorization=f"Bearer {TOKEN}").text)
    return {
        (sample.name, *sorted(sample.labels.values())): sample.value for family in families for sample in family.samples
    }


def test_every_worker_gives_the_same_metrics(server):
    assert metrics(server)["agency_oldest_open_escalation_seconds", "default"] == 0
    server.run("channel", "add", "webhook", f"http://127.0.0.1:{free_port()}/nobody-listens")
    server.operator.decide(server.agent.escalate(severity="critical"))
    server.agent.escalate(severity="critical")
    with WaitingAgent(server, server.agent.escalate(severity="critical")):
        wait_until_parked(server, 1)
        eventually(lambda: metrics(server)["agency_pending_messages",])
        for now in (metrics(server) for _ in range(6)):
            assert now["agency_open_escalations", "critical", "default"] == 2
            assert now["agency_open_escalations", "default", "low"] == 0
            assert now["agency_waiting_agents", "default"] == 1
            assert now["agency_oldest_open_escalation_seconds", "default"] > 0
    eventually(lambda: metrics(server)["agency_duty_lag_seconds", "paging"] < 30)
    assert metrics(server)["agency_duty_lag_seconds", "delivery-log"] == 0  # It runs once an hour.


def test_metrics_need_their_own_token(server):
    for wrong in ("", "Bearer", "Bearer é".encode(), f"Basic {TOKEN}", f"Bearer {server.operator.token}"):
        assert get(server, "/metrics", Authorization=wrong).status_code == 401


def test_a_request_id_comes_back_and_is_logged(server):
    escalation = server.agent.escalate()
    answer = server.agent.http.get(f"/escalations/{escalation['id']}", headers={"X-Request-ID": "run-7/try-2"})
    assert answer.headers["X-Request-ID"] == "run-7/try-2"
    (line,) = eventually(lambda: server.logged(request_id="run-7/try-2"))
    assert (line["message"], line["status"]) == ("GET /api/v1/escalations/<id>", 200)
    assert (line["escalation"], line["client"]) == (escalation["id"], "127.0.0.1")


@pytest.mark.parametrize("given", [{}, {"X-Request-ID": 'a "b"'}, {"X-Request-ID": "x" * 129}])
def test_a_request_without_a_usable_id_is_given_one(server, given):
    request_id = get(server, "/login/", **given).headers["X-Request-ID"]
    assert len(request_id) == 32
    assert eventually(lambda: server.logged(request_id=request_id, status=200))


def test_the_log_holds_no_token_link_or_text(server):
    server.agent.post("/escalations", FAILURE | {"summary": "HUSH", "task_id": "HUSH"})
    server.agent.post("/escalations", b"HUSH")
    server.operator.get("/escalations", q="HUSH")
    server.operator.get("/escalations/HUSH")
    for path in ("/setup/HUSH/", "/setup/HUSH", "/invitations/HUSH/", "/password/1/HUSH/", "/on-call/feeds/HUSH.ics"):
        last = get(server, path).headers["X-Request-ID"]
    eventually(lambda: server.logged(request_id=last))
    server.stop(signal.SIGTERM)
    assert server.logged(message="GET /invitations/<str:secret>/")
    for secret in ("HUSH", TOKEN, "nobody-listens", *server.tokens.values()):
        assert secret not in server.log


FAILING = """
import logging, threading
from django.test import Client
from escalations.duties import DUTIES, Duty, _repeat
from escalations.tasks import run_duty

stopping, runs = threading.Event(), []

def fail(*_, **__):
    runs.append(1)
    if len(runs) == 50:
        stopping.set()
    try:
        int("HUSH")
    except ValueError as error:
        raise KeyError("HUSH") from error

_repeat(Duty("doomed", fail, 0), stopping)
DUTIES["deadlines"].work = fail
for _ in range(5):
    run_duty.apply(["deadlines"])
logging.getLogger("library").error("It said %s, given token=%s", ValueError("HUSH"), "HUSH0123456789")
from agency_site.middleware import NoStoreMiddleware
NoStoreMiddleware.__call__ = fail
Client(raise_request_exception=False).get("/setup/HUSH/")
"""


def test_an_exception_is_logged_once_with_its_location_but_without_its_message(server):
    log = server.run("shell", "--no-imports", "-c", f"exec({FAILING!r}, {{}})").stderr
    duty, in_worker, library, request = (json.loads(line) for line in log.splitlines())
    assert "HUSH" not in log
    assert duty["message"] == "The duty doomed failed"
    assert [line for line in duty["traceback"] if ":" not in line] == ["ValueError", "KeyError"]
    assert duty["traceback"][-2].endswith(" in fail")
    assert library["message"].startswith("It said ValueError")
    assert request["traceback"][-1] == in_worker["traceback"][-1] == "KeyError"


def test_a_terminal_gets_plain_text(server):
    screen, terminal = pty.openpty()
    code = "import logging; logging.warning('Mind the gap')"
    subprocess.run([*server.program, "shell", "--no-imports", "-c", code], env=server.env, stderr=terminal, check=True)
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as shown:
        assert shown.read(1000)[8:] == b" WARNING Mind the gap\r\n"
