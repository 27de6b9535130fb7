"""What the browser is given to notify of."""

from datetime import timedelta

from escalations import clock
from tests.support.callers import case_path
from tests.support.desk import act, escalate_alone


def arrivals(member):
    return [case["url"] for case in member.pages.get("/desk/arrivals/").json()["cases"]]


def test_only_new_cases_that_wait_for_this_person_are_listed(agent, operator, auditor, outsider, time_machine):
    waiting, snoozed, decided = (escalate_alone(agent, task) for task in ("Waiting", "Snoozed", "Decided"))
    act(operator, snoozed, "snooze", minutes=60)
    operator.decide(decided)
    assert arrivals(operator) == [case_path(waiting)]
    assert arrivals(auditor) == arrivals(outsider) == []
    time_machine.move_to(clock.now() + timedelta(minutes=6))
    assert arrivals(operator) == []


def test_a_case_arrives_when_its_supervisor_passes_it_to_people(make_agent, operator, outsider, time_machine):
    supervisor = make_agent("supervisor")
    escalation = make_agent("worker", supervisor=supervisor).escalate()
    assert arrivals(operator) == []
    time_machine.move_to(clock.now() + timedelta(minutes=6))
    supervisor.post(f"/escalations/{escalation['id']}/pass")
    assert (arrivals(operator), arrivals(outsider)) == ([case_path(escalation)], [])


def test_an_older_case_is_listed_again_when_its_severity_rises(agent, operator, time_machine):
    raised, lowered = (escalate_alone(agent, task) for task in ("Raised", "Lowered"))
    time_machine.move_to(clock.now() + timedelta(minutes=6))
    act(operator, raised, "severity", severity="critical")
    act(operator, lowered, "severity", severity="low")
    assert arrivals(operator) == [case_path(raised)]
