import signal

import psutil
import pytest

from tests.support.callers import FAILURE
from tests.support.servers import eventually
from tests.support.waiting import WaitingAgent, wait_until_parked


def test_a_decision_answers_every_poll_that_waits_for_it(shared_server):
    escalation = shared_server.agent.escalate()
    with WaitingAgent(shared_server, escalation) as one, WaitingAgent(shared_server, escalation) as two:
        wait_until_parked(shared_server, 1)
        shared_server.operator.decide(escalation, "abort", message="Stop")
        assert one.answer()["decision"]["message"] == two.answer()["decision"]["message"] == "Stop"


def test_a_withdrawal_answers_the_poll(shared_server):
    escalation = shared_server.agent.escalate()
    with WaitingAgent(shared_server, escalation) as waiting:
        wait_until_parked(shared_server, 1)
        shared_server.agent.post(f"/escalations/{escalation['id']}/withdraw")
        assert waiting.answer() == {"state": "withdrawn", "decision": None}


def test_a_poll_that_times_out_reports_the_escalation_as_open(shared_server):
    assert shared_server.agent.poll(shared_server.agent.escalate(), wait=0.2) == {"state": "open", "decision": None}


def test_a_body_over_the_limit_is_refused_even_without_a_length(shared_server):
    chunks = (b"x" * (1 << 20) for _ in range(11))
    assert shared_server.agent.http.post("/escalations", content=chunks).status_code == 413
    assert shared_server.agent.post("/escalations", b"x" * (11 << 20)).json()["status"] == 413
    assert shared_server.agent.http.post("/escalations", content=iter([b'{"brief"', b': "x"}'])).status_code == 201


def test_the_deadline_answers_a_poll_even_when_no_duty_runs(installations, seeded):
    server = installations.make(seeded, env={"AGENCY_BROKER_URL": "memory://"}).start()
    with WaitingAgent(server, server.agent.escalate(timeout_seconds=0.5)) as waiting:
        assert waiting.answer()["decision"]["decided_by"]["type"] == "deadline"


def test_a_decision_on_one_server_reaches_the_agent_that_waits_on_another(server, installations):
    other = installations.beside(server).start("--workers", "2")
    escalation = server.agent.escalate()
    with WaitingAgent(server, escalation) as waiting:
        wait_until_parked(server, 1)
        other.operator.decide(escalation, "resolve", result=42)
        assert waiting.answer()["decision"]["result"] == 42


def test_waiting_agents_hold_no_threads_and_a_kill_loses_nothing_that_was_acknowledged(server):
    filed = [server.agent.escalate(task_id=number) for number in range(200)]
    waiting = [WaitingAgent(server, escalation) for escalation in filed]
    wait_until_parked(server, 200)
    assert psutil.Process(server.process.pid).num_threads() < 40
    for escalation in filed[:50]:
        server.operator.decide(escalation, "resolve", result=escalation["task_id"])
    server.stop(signal.SIGKILL)
    for poll in waiting:
        poll.close()

    server.start()
    assert len(server.agent.listed(state="open", limit=200)) == 150
    assert [server.agent.poll(item)["decision"]["result"] for item in filed[:50]] == [str(n) for n in range(50)]
    server.run("audit", "verify")


@pytest.mark.parametrize("workers", ["1", "2"])
def test_sigterm_answers_the_parked_polls_and_exits(installations, seeded, workers):
    server = installations.make(seeded).start("--workers", workers)
    with WaitingAgent(server, server.agent.escalate()) as waiting:
        wait_until_parked(server, 1)
        server.stop(signal.SIGTERM)
        assert waiting.answer() == {"state": "open", "decision": None}
    assert "Traceback" not in server.log


def test_workers_do_not_outlive_a_killed_parent(installations, seeded):
    server = installations.make(seeded).start("--workers", "2")
    children = psutil.Process(server.process.pid).children()
    server.process.kill()
    assert eventually(lambda: all(_has_ended(child) for child in children))


def test_each_worker_has_its_own_listener_and_a_second_server_cannot_take_the_port(installations, seeded):
    server = installations.make(seeded).start("--workers", "2")

    def listeners():
        workers = psutil.Process(server.process.pid).children()
        return [sock for worker in workers for sock in worker.net_connections() if sock.status == psutil.CONN_LISTEN]

    assert eventually(lambda: len(listeners()) >= 3)
    second = server.run("serve", "--workers", "2", "--port", str(server.port), check=False)
    assert f"Can't listen on 127.0.0.1, port {server.port}" in second.stderr


def test_workers_and_their_replacements_are_pinned_to_one_core_each(installations, seeded):
    server = installations.make(seeded)
    cores = psutil.Process().cpu_affinity()[:2]
    server.program = ["taskset", "--cpu-list", ",".join(map(str, cores)), *server.program]
    parent = psutil.Process(server.start("--workers", "2").process.pid)

    def workers():
        return [child for child in parent.children() if "--multiprocessing-fork" in child.cmdline()]

    def have_a_core_each():
        return sorted(worker.cpu_affinity() for worker in workers()) == [cores[:1], cores[-1:]]

    assert eventually(have_a_core_each)
    killed = workers()[0]
    killed.kill()
    killed.wait(90)  # If it dies during a health check, uvicorn notices only when that times out, after 30 seconds.
    assert eventually(have_a_core_each)


def test_a_token_at_its_cap_of_parked_polls_is_refused_and_another_is_not(installations, seeded):
    server = installations.make(seeded, env={"AGENCY_MAX_PARKED_POLLS": "1"}).start()
    escalation = server.agent.escalate()
    other = server.caller("billing-bot")
    with WaitingAgent(server, escalation):
        wait_until_parked(server, 1)
        path = f"/escalations/{escalation['id']}/decision"
        refused = server.agent.get(path, wait=0.1)
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "5")
        assert other.poll(other.post("/escalations", FAILURE).json(), wait=0.1)["state"] == "open"


def _has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
