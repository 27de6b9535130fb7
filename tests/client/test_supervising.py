"""Supervisors written with the client, against a real server."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from agency_client import Agency, AsyncAgency, Decision, Handoff

from . import docs


@pytest.fixture
def coder(live, operator):
    return Agency(token=live.tokens["coder"])


@pytest.fixture
def planner(live, operator):
    return Agency(token=live.tokens["planner"])


def test_the_two_examples_in_the_docs_work_together(live, planner, coder, monkeypatch):
    monkeypatch.setenv("AGENCY_TOKEN", live.tokens["coder"])
    supervise = Agency.supervise

    def until_the_run_ends(self, decide):
        while not running.done():
            supervise(planner, decide, timeout=0.2)

    monkeypatch.setattr(Agency, "supervise", until_the_run_ends)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(docs.run, "supervisors.md", "Handoffs")
        docs.run("supervisors.md", "Writing one")
    done = running.result()["done"]
    assert "undocumented" in done.result["handed_over"]["why"]
    assert coder.find(done.task_id).wait().decided_by == {"type": "supervisor", "name": "planner"}


def test_an_async_supervisor_sees_the_brief_and_the_attempts(live, coder):
    async def decide(escalation):
        return Decision.resolve([escalation.brief["task"], escalation.attempts[0]["error"]["message"]])

    escalation = coder.escalate("Compile", error="No compiler")
    asyncio.run(AsyncAgency(token=live.tokens["planner"]).supervise(decide, timeout=0))
    assert escalation.wait(0).result == ["Compile", "No compiler"]


@pytest.mark.parametrize(
    ("decide", "logged"),
    [
        (lambda escalation: None, ""),
        (lambda escalation: 1 / 0, "ZeroDivisionError"),
        (lambda escalation: "resolve", "returns a Decision or None"),
        (lambda escalation: Decision.resubmit(handoff=Handoff("nobody")), "researcher"),
    ],
)
def test_an_undecided_escalation_is_passed_up(coder, planner, caplog, decide, logged):
    escalation = coder.escalate("Compile", error="No compiler")
    assert [item.id for item in planner.inbox()] == [escalation.id]
    planner.supervise(decide, timeout=0)
    assert (planner.inbox(), coder.get(escalation.id).state) == ([], "open")
    assert logged in caplog.text


@pytest.mark.parametrize("late", [None, Decision.resolve("supervisor")])
def test_a_supervisor_continues_if_an_operator_decided_first(coder, planner, operator, caplog, late):
    def decide(escalation):
        operator.decide(escalation, Decision.resolve("operator"))
        return late

    escalation = coder.escalate("Compile", error="No compiler")
    planner.supervise(decide, timeout=0)
    assert (escalation.wait(0).result, caplog.text) == ("operator", "")


def test_a_waiting_inbox_wakes_for_a_new_question(coder, planner):
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(planner.inbox, wait=30)
        question = coder.ask("Tabs or spaces?")
    (found,) = waiting.result()
    found.pass_up()
    assert (found.id, planner.inbox()) == (question.id, [])
