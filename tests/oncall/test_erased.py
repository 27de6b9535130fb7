"""Erasing a task removes its text from unsent messages without losing a page."""

from escalations.models import Actor, Task
from escalations.retention.actions import erase_task

DOWN = (503, "upstream is down", {})


def erase(escalation):
    erase_task(Task.objects.get(name=escalation["task_id"]), Actor.command())


def test_the_alert_of_an_erased_task_is_still_resolved(clock, agent, operator, pager):
    escalation = agent.escalate()
    clock.passes()
    pager.failing = DOWN
    operator.decide(escalation)
    clock.passes()
    erase(escalation)
    pager.failing = None
    clock.passes(minutes=1)
    assert pager.take_actions() == ["trigger", "resolve"]


def test_the_rest_of_an_incident_is_still_paged_without_the_erased_text(clock, agent, hook):
    hook.failing = DOWN
    erased, other = agent.escalate(summary="A customer's address"), agent.escalate()
    clock.passes()
    agent.post(f"/escalations/{erased['id']}/withdraw")
    erase(erased)
    hook.failing = None
    clock.passes(seconds=5)
    (item,) = hook.take()["data"]["escalations"]
    assert item["id"] == other["id"]
