from datetime import UTC, datetime

import pytest

from escalations.duties import DUTIES
from escalations.models import Decision
from tests.support.callers import FAILURE, case_path
from tests.support.documents import pointers


@pytest.fixture(autouse=True)
def clock(time_machine):
    time_machine.move_to(datetime(2026, 3, 1, 9, tzinfo=UTC), tick=False)
    return time_machine


def test_a_deadline_aborts_by_default(agent, clock):
    escalation = agent.escalate(timeout_seconds=60)
    assert escalation["deadline_at"] == "2026-03-01T09:01:00.000000Z"
    clock.shift(59)
    assert agent.poll(escalation)["state"] == "open"
    clock.shift(1)
    decision = agent.poll(escalation)["decision"]
    assert (decision["action"], decision["decided_by"]["type"]) == ("abort", "deadline")
    assert decision["message"]


def test_a_deadline_can_resolve(agent, clock):
    escalation = agent.escalate(timeout_seconds="60", on_timeout={"action": "resolve", "result": {"ledger": "EU"}})
    clock.shift(61)
    assert agent.poll(escalation)["decision"]["result"] == {"ledger": "EU"}


@pytest.mark.parametrize(
    "touch",
    [
        lambda agent, operator, it: agent.read(it),
        lambda agent, operator, it: operator.listed(state="open"),
        lambda agent, operator, it: operator.post(f"/escalations/{it['id']}/decision", {"action": "resubmit"}, key="k"),
        lambda agent, operator, it: agent.post(f"/escalations/{it['id']}/withdraw"),
        lambda agent, operator, it: agent.attempt("t", result={"status": "done"}),
        lambda agent, operator, it: operator.page(case_path(it)),
        lambda agent, operator, it: operator.page("/"),
        lambda agent, operator, it: DUTIES["deadlines"].run(),
    ],
    ids=["detail", "list", "decide", "withdraw", "success", "case page", "case list", "duty"],
)
def test_whatever_touches_an_overdue_escalation_applies_its_deadline_first(agent, operator, clock, touch):
    escalation = agent.escalate(task_id="t", timeout_seconds=60)
    clock.shift(61)
    touch(agent, operator, escalation)
    assert Decision.objects.get().decided_by_type == "deadline"


def test_a_failure_after_the_deadline_opens_a_new_escalation(agent, clock):
    first = agent.escalate(task_id="t", timeout_seconds=60)
    clock.shift(61)
    assert agent.escalate(task_id="t")["id"] != first["id"]


@pytest.mark.parametrize(
    ("report", "pointer"),
    [
        ({"on_timeout": {"action": "resubmit"}}, "/on_timeout/action"),
        ({"on_timeout": {"action": "resolve"}}, "/on_timeout/result"),
        ({"on_timeout": {"action": "resolve", "result": 1}, "allowed_actions": []}, "/on_timeout/action"),
        ({"on_timeout": {"action": "resolve", "result": 1}, "result_schema": {"type": "string"}}, "/on_timeout/result"),
        (
            {
                "on_timeout": {"action": "resolve", "result": 1},
                "kind": "approval",
                "brief": {"task": "t", "call": {"name": "pay"}},
            },
            "/on_timeout/action",
        ),
    ],
)
def test_the_decision_at_the_deadline_is_checked_at_filing(agent, report, pointer):
    assert pointers(agent.post("/escalations", FAILURE | {"timeout_seconds": 60} | report)) == [pointer]
