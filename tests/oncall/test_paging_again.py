"""What breaks through a claim, a snooze or a policy that has run out, and what doesn't."""

import pytest

from escalations.models import Severity
from tests.oncall.helpers import add_policy, add_schedule, claim, step
from tests.support.callers import case_path
from tests.support.desk import act, status, titles, words

PAUSES = {"claim": {}, "snooze": {"minutes": 240}}


@pytest.fixture
def snoozed_job(clock, agent, operator, hook):
    escalation = agent.escalate(task_id="job")
    clock.passes()
    hook.take()
    act(operator, escalation, "snooze", minutes=240)
    clock.passes()
    return escalation


def succeed(agent):
    assert agent.attempt("job", result={"status": "done"})["action"] == "complete"


@pytest.mark.parametrize("pause", PAUSES)
@pytest.mark.parametrize("cause", ["the same task", "another task", "a person"])
@pytest.mark.parametrize("worker_is_late", [False, True])
def test_a_rise_in_severity_pages_again_through_a_claim_or_snooze(
    clock, agent, admin, operator, hook, pause, cause, worker_is_late
):
    escalation = agent.escalate(task_id="job")
    act(operator, escalation, pause, **PAUSES[pause])
    if not worker_is_late:
        clock.passes(minutes=1)
    if cause == "a person":
        act(admin, escalation, "severity", severity="critical")
    else:
        agent.escalate(task_id="job" if cause == "the same task" else "other", severity="critical")
    clock.passes()
    assert hook.take()["data"]["severity"] == "critical"
    assert (len(titles(operator)), titles(operator, view="snoozed")) == (1, [])


def test_a_claim_outlasts_a_rise_and_pauses_paging_again_once_renewed(
    clock, agent, admin, operator, make_responder, smtp
):
    add_policy(admin, step(make_responder("first"), wait=5), step(make_responder("backup")))
    escalation = agent.escalate(task_id="job")
    claim(operator, escalation)
    agent.escalate(task_id="job", severity="critical")
    clock.passes()
    assert smtp.take_recipients() == ["first"]
    assert "Claimed by you" in status(operator, escalation)
    assert "severity has risen since it was claimed" in status(operator, escalation)
    claim(operator, escalation)
    clock.passes(minutes=6)
    assert smtp.take_all() == []
    assert "severity has risen" not in status(operator, escalation)


@pytest.mark.parametrize("pause", PAUSES)
def test_a_claim_or_snooze_made_after_a_rise_pauses_paging(clock, agent, operator, hook, pause):
    escalation = agent.escalate(task_id="job", severity="low")
    clock.passes()
    agent.escalate(task_id="job", severity="critical")
    act(operator, escalation, pause, **PAUSES[pause])
    clock.passes(minutes=5)
    assert hook.take_all() == []


def test_lowering_the_severity_keeps_the_snooze(clock, operator, hook, snoozed_job):
    act(operator, snoozed_job, "severity", severity="low")
    assert "Snoozed" in status(operator, snoozed_job)


def test_a_job_that_passes_and_fails_again_stays_quiet_until_its_snooze_ends(clock, agent, operator, hook, snoozed_job):
    for _ in range(3):
        succeed(agent)
        clock.passes(minutes=30)
        again = agent.escalate(task_id="job")
        clock.passes(minutes=30)
    assert (hook.take_all(), titles(operator), len(titles(operator, view="snoozed"))) == ([], [], 1)
    assert "Agency kept the task’s snooze" in words(operator.page(case_path(again)).css_first("#case-history"))
    clock.passes(minutes=60)
    assert hook.take()["data"]["escalations"][0]["id"] == again["id"]


def test_a_job_whose_deadline_closed_its_case_stays_snoozed_too(clock, agent, operator, hook):
    act(operator, agent.escalate(task_id="job", timeout_seconds=60), "snooze", minutes=240)
    clock.passes(minutes=2)
    agent.escalate(task_id="job")
    clock.passes()
    assert hook.take_all() == []


def test_a_job_that_comes_back_leaves_its_incident_snoozed(clock, agent, operator, hook):
    agent.escalate(task_id="other")
    act(operator, agent.escalate(task_id="job"), "snooze", minutes=240)
    succeed(agent)
    agent.escalate(task_id="job")
    clock.passes()
    assert (hook.take_all(), titles(operator)) == ([], [])


@pytest.mark.parametrize("change", [{"severity": "high"}, {"error": "No space left on device"}])
def test_a_snoozed_job_that_comes_back_worse_or_with_another_error_pages(clock, agent, hook, snoozed_job, change):
    succeed(agent)
    again = agent.escalate(task_id="job", **change)
    clock.passes()
    assert hook.take()["data"]["escalations"][0]["id"] == again["id"]


@pytest.mark.parametrize("end", ["woken", "decided"])
def test_a_job_pages_again_once_a_person_has_woken_or_decided_it(clock, agent, operator, hook, snoozed_job, end):
    if end == "woken":
        act(operator, snoozed_job, "unsnooze")
        succeed(agent)
    else:
        operator.decide(snoozed_job)
    again = agent.escalate(task_id="job")
    clock.passes()
    assert hook.take()["data"]["escalations"][0]["id"] == again["id"]


@pytest.mark.parametrize("task", ["forgotten", "new"])
def test_a_failure_after_the_policy_has_run_out_starts_it_again(clock, agent, admin, make_responder, smtp, task):
    schedule = add_schedule(admin, make_responder("this-week"), make_responder("next-week"))
    add_policy(admin, step(schedule, wait=5), step(make_responder("backup")))
    agent.escalate(task_id="forgotten")
    clock.passes()
    clock.passes(minutes=5)
    clock.passes(days=7)
    assert smtp.take_recipients() == ["backup", "this-week"]
    agent.escalate(task_id=task)
    for minutes, paged in [(0, ["next-week"]), (5, ["backup"]), (60, [])]:
        clock.passes(minutes=minutes)
        assert smtp.take_recipients() == paged


def test_a_task_that_keeps_failing_is_paged_no_faster_than_its_policy(clock, agent, admin, make_responder, smtp):
    add_policy(admin, step(make_responder("first"), wait=10))
    for _ in range(25):
        agent.escalate(task_id="job")
        clock.passes(minutes=1)
    assert smtp.take_recipients() == ["first"] * 3


def test_with_no_policy_a_failure_an_hour_later_opens_a_new_alert(clock, agent, pager):
    agent.escalate()
    clock.passes()
    for minutes, actions in [(0, ["trigger"]), (50, []), (10, ["resolve", "trigger"])]:
        clock.passes(minutes=minutes)
        agent.escalate()
        clock.passes()
        assert pager.take_actions() == actions


def test_a_clock_set_back_delays_neither_the_next_step_nor_a_digest(clock, agent, admin, make_responder, smtp):
    first, backup = make_responder("first"), make_responder("backup")
    add_policy(admin, step(first, wait=5), step(backup), severity=Severity.HIGH)
    add_policy(admin, step(first))
    agent.escalate(severity="high")
    clock.passes()
    agent.escalate(severity="high")
    clock.passes()
    clock.passes(minutes=1)
    agent.escalate(severity="high")
    clock.passes()
    assert smtp.take_recipients() == ["first", "first"]
    for minutes, paged in [(-60, ["first"]), (4, []), (1, ["backup"])]:
        clock.passes(minutes=minutes)
        assert smtp.take_recipients() == paged


def test_a_clock_set_back_does_not_lengthen_the_pause_after_a_decision(clock, agent, operator, hook):
    first, second = agent.escalate(), agent.escalate()
    clock.passes()
    hook.take()
    operator.decide(first)
    for minutes in (0, -60, 9):
        clock.passes(minutes=minutes)
    assert hook.take_all() == []
    clock.passes(minutes=1)
    assert hook.take()["data"]["escalations"][0]["id"] == second["id"]


def test_a_case_that_was_paged_many_times_counts_the_pages_that_it_leaves_out(clock, agent, admin, hook):
    add_policy(admin, step(hook.channel, wait=10))
    for _ in range(22):
        escalation = agent.escalate(task_id="job")
        clock.passes(minutes=10)
    assert len(hook.take_all()) == 22
    assert "After 2 earlier pages" in words(admin.page(case_path(escalation)).css_first("#paged"))


def test_a_failure_after_a_handover_does_not_wait_for_the_last_steps_wait(clock, agent, admin, make_responder, smtp):
    schedule = add_schedule(admin, make_responder("today"), make_responder("tomorrow"), days=1, first_day="2027-01-12")
    add_policy(admin, step(schedule, wait=5), step(make_responder("backup"), wait=1440))
    agent.escalate()
    clock.passes()
    clock.passes(minutes=5)
    clock.passes(hours=14)
    assert smtp.take_recipients() == ["backup", "today"]
    agent.escalate()
    clock.passes()
    assert smtp.take_recipients() == ["tomorrow"]


def test_the_page_for_a_rise_names_the_case_that_is_most_severe(clock, agent, hook):
    agent.escalate()
    clock.passes()
    hook.take()
    critical = agent.escalate(severity="critical")
    clock.passes()
    assert hook.take()["data"]["escalations"][0]["id"] == critical["id"]


def test_a_failure_after_paging_resumed_waits_for_the_last_steps_wait(
    clock, agent, admin, operator, make_responder, smtp
):
    add_policy(admin, step(make_responder("first"), wait=5), step(make_responder("backup"), wait=600))
    escalation = agent.escalate()
    clock.passes()
    clock.passes(minutes=5)
    assert smtp.take_recipients() == ["backup", "first"]
    claim(operator, escalation)
    clock.passes()
    clock.passes(minutes=61)
    assert smtp.take_recipients() == ["backup"]
    agent.escalate()
    clock.passes()
    assert "first" not in smtp.take_recipients()
