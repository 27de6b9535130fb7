"""Lost responses, and restarts of the server and the agent."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from agency_client import Aborted, Agency, Decision, _core, current_attempt
from agency_client._io import BlockingIO
from tests.support.servers import eventually

from .docs import ROOT

BLOCKED = {"status": "blocked", "blockers": ["No access"]}


@pytest.fixture
def intercept(monkeypatch):
    """Put `middle(request, forward)` between the blocking client and the server."""
    send = BlockingIO.send

    def install(middle):
        monkeypatch.setattr(BlockingIO, "send", lambda io, request: middle(request, lambda: send(io, request)))

    return install


@pytest.fixture
def killed_while_waiting(live, operator):
    """Run a line in another process, kill it once it waits, and return its escalation."""

    def run(line):
        program = f"from agency_client import Agency\nagency = Agency()\n{line}"
        environment = {**os.environ, "PYTHONPATH": str(ROOT / "client")}
        with subprocess.Popen([sys.executable, "-c", program], env=environment) as process:
            try:
                waited = eventually(
                    lambda: [item for item in live.operator.listed(state="open") if item["last_waited_at"]]
                )
            finally:
                process.kill()
        return operator.client.get(waited[0]["id"])

    return run


def test_a_lost_response_creates_no_duplicate(agency, operator, intercept, delays):
    answered = set()

    async def lose_first_response(request, forward):
        response = await forward()
        if request.method == "POST" and request.headers["Idempotency-Key"] not in answered:
            answered.add(request.headers["Idempotency-Key"])
            raise httpx.ReadError("Connection reset by peer")
        return response

    intercept(lose_first_response)
    assert agency.handle("Lose answers", error="Timed out").attempt == 1
    failure = agency.escalate("Lose answers", error="No access")
    question = agency.ask("Lost?")
    assert operator.open() == [failure.id, question.id]
    assert len(agency.get(failure.id).attempts) == 1


def test_a_413_from_a_proxy_trims_the_transcript(agency, intercept):
    async def refuse_over_100_kb(request, forward):
        return httpx.Response(413, html="<h1>Too large</h1>") if len(request.content) > 100_000 else await forward()

    intercept(refuse_over_100_kb)
    escalation = agency.escalate("Talk a lot", transcript=[{"role": "user", "content": "word " * 200}] * 300)
    assert escalation.warnings[0].startswith("transcript: trimmed")


def test_a_wait_and_a_report_survive_a_killed_server(server, caplog):
    agency = Agency(server.url, server.tokens["ledger-bot"])
    before = agency.escalate("Before")
    with ThreadPoolExecutor() as pool:
        waits = [pool.submit(before.wait, 60)]
        eventually(lambda: server.operator.listed()[0]["last_waited_at"])
        server.stop()
        waits.append(pool.submit(lambda: agency.escalate("During").wait(60)))
        server.start()
        eventually(lambda: len(server.operator.listed()) == 2)
        for escalation in server.operator.listed():
            server.operator.decide(escalation, "resolve", result=server.operator.read(escalation)["brief"]["task"])
    assert [wait.result().result for wait in waits] == ["Before", "During"]
    assert "Trying again" in caplog.text


def test_a_restarted_run_waits_on_its_open_escalation_without_working(agency, operator, killed_while_waiting):
    escalation = killed_while_waiting(f"agency.run('Open while down', lambda brief: {BLOCKED})")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(agency.run, "Open while down", lambda brief: (brief, current_attempt().message))
        escalation.decide(Decision.resubmit(patch={"task": "Amended"}, message="Go"))
    assert running.result().result == ("Amended", "Go")


def test_a_restarted_run_applies_a_missed_decision_once(agency, killed_while_waiting):
    killed_while_waiting(f"agency.run('Aborted while down', lambda brief: {BLOCKED})").decide(Decision.abort("No"))
    with pytest.raises(Aborted):
        agency.run("Aborted while down", pytest.fail)
    assert agency.run("Aborted while down", lambda brief: "afresh").result == "afresh"


def test_a_run_that_died_during_a_resubmit_resumes_it(agency, operator):
    def work(brief):
        if brief == "Amended":
            raise KeyboardInterrupt
        return BLOCKED

    operator.will(Decision.resubmit(patch={"task": "Amended"}))
    with pytest.raises(KeyboardInterrupt):
        agency.run("Die later", work)
    assert [agency.run("Die later", lambda brief: brief).result for _ in range(2)] == ["Amended", "Die later"]


@pytest.mark.parametrize("call", ["agency.escalate('Restart', error='No access')", "agency.ask('Now?', task_id=7)"])
def test_a_restarted_process_gets_its_escalation_until_it_has_the_decision(agency, killed_while_waiting, call):
    def repeat():
        return eval(call, {"agency": agency})

    for _ in range(2):
        escalation = killed_while_waiting(f"{call}.wait()")
        assert repeat().id == escalation.id
        escalation.decide(Decision.resolve(escalation.id))
        assert repeat().wait(0).result == escalation.id


def test_a_recurring_failure_that_nobody_waited_on_escalates_again(agency, operator):
    for _ in range(3):
        escalation = agency.escalate("Nightly job", error="Disk full")
        assert escalation.state == "open"
        operator.decide(escalation, Decision.resolve("Cleaned up"))


def test_an_approval_too_old_to_be_listed_is_not_reused(agency, operator, monkeypatch):
    monkeypatch.setattr(_core, "PAGE", 2)
    for name in ["pay", "b", "c", "pay", "d", "e", "pay"]:
        approval = agency.request_approval(name, task_id="long task")
        assert approval.state == "open"
        operator.decide(approval, Decision.resubmit())


def test_an_explicit_key_always_finds_the_same_escalation(agency, operator):
    first = agency.ask("Keyed?", key="étape 1")
    operator.decide(first, Decision.resolve(1))
    assert [agency.ask("Keyed?", key="étape 1").wait(0).result for _ in range(2)] == [1, 1]
