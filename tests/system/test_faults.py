"""Failures under load. Nothing acknowledged is lost, nothing is decided twice, and the audit log verifies."""

import resource
import shutil
import subprocess
from contextlib import contextmanager, suppress

import httpx
import pytest

from tests.support.calls import FAILURE
from tests.support.postgres import Postgres
from tests.support.servers import eventually, log_in_over_http, seed
from tests.support.traffic import Traffic
from tests.support.waiting import WaitingAgent, wait_until_parked
from tests.system.test_workers import broker, start_worker  # noqa: F401

LISTENERS = "FROM pg_stat_activity WHERE application_name = 'agency-listener'"


@pytest.fixture
def server(installations, seeded, request):
    env = {"AGENCY_BROKER_URL": request.getfixturevalue("broker").url} if "start_worker" in request.fixturenames else {}
    return installations.make(seeded, env).start()


def test_two_servers_decide_each_escalation_once_though_one_is_killed(server, installations):
    other = installations.beside(server).start()
    with Traffic(server, other) as traffic:
        traffic.wait_for_decisions()
        server.stop()
        server.start()
        traffic.wait_for_decisions()
    assert traffic.statuses["unanswered"]
    assert traffic.statuses[409]
    traffic.check(other)


def test_the_next_worker_applies_the_deadlines_that_a_killed_one_missed(server, start_worker):  # noqa: F811
    def is_decided(escalation):
        # A call about the escalation itself would apply its deadline without any worker.
        return any(
            event["type"] == "escalation.decided" and event["escalation_id"] == escalation["id"]
            for event in decided_events()
        )

    def decided_events():
        return server.caller("admin").get("/events", type="escalation.decided", limit=200).json()["items"]

    worker = start_worker()
    first = server.agent.escalate(timeout_seconds=0.1)
    eventually(lambda: is_decided(first), 60)
    with Traffic(server) as traffic:
        for _ in range(10):
            server.agent.escalate(timeout_seconds=1)
        traffic.wait_for_decisions()
        worker.kill()
        worker.wait()
        last = server.agent.escalate(timeout_seconds=0.1)
        traffic.wait_for_decisions()
    assert not is_decided(last)
    start_worker()
    eventually(lambda: is_decided(last), 60)
    traffic.check(server)


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as postgres:
        yield postgres


@pytest.fixture(scope="module")
def on_postgres(postgres, module_installations):
    return seed(module_installations.make_on(postgres.url)).start()


def test_a_decision_from_elsewhere_reaches_its_agent_after_the_listen_connection_is_cut(
    postgres, on_postgres, installations
):
    other = installations.beside(on_postgres).start()
    escalation = on_postgres.agent.escalate()
    eventually(lambda: postgres.query(f"SELECT count(*) {LISTENERS}") == [(2,)])
    with WaitingAgent(on_postgres, escalation) as waiting:
        wait_until_parked(on_postgres, 1)
        cut = postgres.query(f"SELECT pid, pg_terminate_backend(pid) {LISTENERS}")
        other.operator.decide(escalation, "resolve", result=42)
        assert waiting.answer()["decision"]["result"] == 42
    eventually(lambda: len(set(postgres.query(f"SELECT pid, true {LISTENERS}")) - set(cut)) == 2)
    Traffic().check(on_postgres)


def test_requests_get_503_while_postgresql_is_down_and_succeed_once_it_is_back(postgres, on_postgres):
    server = on_postgres
    escalation = on_postgres.agent.escalate()
    with httpx.Client(base_url=server.url, trust_env=False, timeout=30) as browser:
        log_in_over_http(browser, "operator")
        with WaitingAgent(server, escalation) as waiting:
            wait_until_parked(server, 1)
            with Traffic(server) as traffic:
                traffic.wait_for_decisions()
                postgres.crash()
                parked = waiting.response()
                assert (parked.status, parked.headers["Retry-After"]) == (503, "2")
                eventually(lambda: traffic.statuses[503] > 30)
                for response in (server.agent.post("/escalations", FAILURE), browser.get("/"), browser.get("/readyz")):
                    assert (response.status_code, response.headers["Retry-After"]) == (503, "2")
                # Only a caller that didn't wait for the pool sees the real cause.
                assert "Connection refused" in server.run("queue", "create", "other", check=False).stderr
                assert browser.get("/healthz").status_code == 200
                postgres.start()
                traffic.wait_for_decisions()
        assert browser.get("/").status_code == browser.get("/readyz").status_code == 200
    traffic.check(server)
    assert not server.logged(level="error")
    assert len(server.logged(level="warning")) < 10


def test_reports_get_503_while_the_disk_is_full(installations, seeded):
    server = installations.make_on_sqlite(seeded)
    with small_disk(server) as filled:
        server.start()
        with Traffic(server) as traffic:
            traffic.wait_for_decisions()
            with filled():
                eventually(lambda: traffic.statuses[503] > 10, 90)
                refused = server.agent.post("/escalations", FAILURE | {"brief": "x" * 5_000_000})
                assert (refused.status_code, refused.headers["Retry-After"]) == (503, "2")
            traffic.wait_for_decisions()
        traffic.check(server)


@contextmanager
def small_disk(server):
    """Mount a small tmpfs if permitted. Otherwise use a file size limit, which fails writes the same way."""
    seeded = shutil.copytree(server.folder, server.folder.with_suffix(".seeded"))
    mount = ["mount", "-t", "tmpfs", "-o", "size=24m", "agency-test", server.folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        yield lambda: _file_size_limit(server)
        return
    try:
        shutil.copytree(seeded, server.folder, dirs_exist_ok=True)
        yield lambda: _fill_disk(server.folder / "ballast")
    finally:
        server.stop()
        subprocess.run(["umount", server.folder], check=True)


@contextmanager
def _fill_disk(path):
    with suppress(OSError):
        path.write_bytes(bytes(24 << 20))
    yield
    path.unlink()


@contextmanager
def _file_size_limit(server):
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, limits[1]))
    yield
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
