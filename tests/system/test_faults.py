"""Things break under load. Afterwards nothing acknowledged is lost, nothing is decided twice, and the log verifies."""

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
        traffic.let_pass()
        server.stop()
        server.start()
        traffic.let_pass()
    assert traffic.statuses["unanswered"]
    assert traffic.statuses[409]
    traffic.check(other)


def test_what_a_killed_worker_left_undone_falls_to_the_next(server, start_worker):  # noqa: F811
    def has_fallen(escalation):
        # A call about the escalation itself would apply its deadline without any worker.
        return any(each["type"] == "escalation.decided" and each["escalation_id"] == escalation["id"] for each in log())

    def log():
        return server.caller("admin").get("/events", type="escalation.decided", limit=200).json()["items"]

    worker, first = start_worker(), server.agent.escalate(timeout_seconds=0.1)
    eventually(lambda: has_fallen(first), 60)
    with Traffic(server) as traffic:
        for _ in range(10):
            server.agent.escalate(timeout_seconds=1)
        traffic.let_pass()
        worker.kill()
        worker.wait()
        last = server.agent.escalate(timeout_seconds=0.1)
        traffic.let_pass()
    assert not has_fallen(last)
    start_worker()
    eventually(lambda: has_fallen(last), 60)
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
    other, escalation = installations.beside(on_postgres).start(), on_postgres.agent.escalate()
    eventually(lambda: postgres.query(f"SELECT count(*) {LISTENERS}") == [(2,)])
    with WaitingAgent(on_postgres, escalation) as waiting:
        wait_until_parked(on_postgres, 1)
        cut = postgres.query(f"SELECT pid, pg_terminate_backend(pid) {LISTENERS}")
        other.operator.decide(escalation, "resolve", result=42)
        assert waiting.answer()["decision"]["result"] == 42
    eventually(lambda: len(set(postgres.query(f"SELECT pid, true {LISTENERS}")) - set(cut)) == 2)
    Traffic().check(on_postgres)


def test_while_postgresql_is_away_everyone_gets_503_and_then_it_all_works_again(postgres, on_postgres):
    server, escalation = on_postgres, on_postgres.agent.escalate()
    with httpx.Client(base_url=server.url, trust_env=False, timeout=30) as browser:
        log_in_over_http(browser, "operator")
        with WaitingAgent(server, escalation) as waiting:
            wait_until_parked(server, 1)
            with Traffic(server) as traffic:
                traffic.let_pass()
                postgres.crash()
                parked = waiting.response()
                assert (parked.status, parked.headers["Retry-After"]) == (503, "2")
                eventually(lambda: traffic.statuses[503] > 30)
                for response in (server.agent.post("/escalations", FAILURE), browser.get("/"), browser.get("/readyz")):
                    assert (response.status_code, response.headers["Retry-After"]) == (503, "2")
                # The cause itself, which only a caller that didn't wait for the pool can know.
                assert "Connection refused" in server.run("queue", "create", "other", check=False).stderr
                assert browser.get("/healthz").status_code == 200
                postgres.start()
                traffic.let_pass()
        assert browser.get("/").status_code == browser.get("/readyz").status_code == 200
    traffic.check(server)
    assert not server.logged(level="error")
    assert len(server.logged(level="warning")) < 10


def test_a_full_disk_refuses_reports_until_there_is_room(installations, seeded):
    server = installations.make_on_sqlite(seeded)
    with small_disk(server) as filled:
        server.start()
        with Traffic(server) as traffic:
            traffic.let_pass()
            with filled():
                eventually(lambda: traffic.statuses[503] > 10, 90)
                refused = server.agent.post("/escalations", FAILURE | {"brief": "x" * 5_000_000})
                assert (refused.status_code, refused.headers["Retry-After"]) == (503, "2")
            traffic.let_pass()
        traffic.check(server)


@contextmanager
def small_disk(server):
    """A real one where this user may mount it. Elsewhere a limit on the size of files makes writes fail alike."""
    seeded = shutil.copytree(server.folder, server.folder.with_suffix(".seeded"))
    mount = ["mount", "-t", "tmpfs", "-o", "size=24m", "agency-test", server.folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        yield lambda: _file_size_limit(server)
        return
    try:
        shutil.copytree(seeded, server.folder, dirs_exist_ok=True)
        yield lambda: _ballast(server.folder / "ballast")
    finally:
        server.stop()
        subprocess.run(["umount", server.folder], check=True)


@contextmanager
def _ballast(path):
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
