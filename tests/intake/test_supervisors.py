"""A failure goes to the agent's supervisors before it goes to a person."""

from datetime import timedelta

import pytest
import time_machine

from escalations import clock
from escalations.duties import DUTIES
from escalations.models import Actor
from escalations.oncall.actions.channels import add_channel
from tests.oncall.helpers import PagingClock
from tests.oncall.mock_servers import MockWebhook
from tests.support.callers import at_once, case_path

APPROVAL = {"kind": "approval", "brief": {"task": "Refund", "call": {"name": "refund", "args": {}}}}


@pytest.fixture
def director(make_agent):
    return make_agent("director")


@pytest.fixture
def planner(make_agent, director):
    return make_agent("planner", supervisor=director)


@pytest.fixture
def coder(make_agent, planner):
    return make_agent("coder", supervisor=planner)


def inbox(supervisor):
    return [item["id"] for item in supervisor.get("/inbox").json()["items"]]


def pass_up(caller, escalation, **options):
    return caller.post(f"/escalations/{escalation['id']}/pass", **options)


def decide(caller, escalation):
    return caller.post(f"/escalations/{escalation['id']}/decision", {"action": "resubmit"})


def passes(operator, escalation):
    events = operator.get("/events", escalation_id=escalation["id"]).json()["items"]
    data = [event["data"] for event in events if event["type"] == "escalation.passed"]
    return sorted((event["from"], event["to"], event["timed_out"]) for event in data)


def sweep_after(**delay):
    with time_machine.travel(clock.now() + timedelta(**delay)):
        DUTIES["supervisor-timeouts"].run()


def test_failures_and_questions_wait_in_the_nearest_supervisors_inbox(coder, planner, director):
    filed = [
        coder.escalate(),
        coder.escalate(kind="question", question="Which branch?"),
        coder.attempt(result={"status": "blocked"})["escalation"],
    ]
    assert inbox(planner) == [escalation["id"] for escalation in filed]
    assert (inbox(director), inbox(coder)) == ([], [])
    assert director.get(f"/escalations/{filed[0]['id']}").status_code == 404
    assert decide(director, filed[0]).status_code == 404


def test_a_supervisors_own_failure_goes_to_its_supervisor(planner, director):
    escalation = planner.escalate()
    assert (inbox(planner), inbox(director)) == ([], [escalation["id"]])


def test_a_supervisors_decision_reaches_the_agent(coder, planner):
    escalation = coder.escalate()
    planner.decide(escalation, patch={"model": "large"})
    decision = coder.poll(escalation)["decision"]
    assert (decision["brief"]["model"], decision["decided_by"]) == ("large", {"type": "supervisor", "name": "planner"})
    assert inbox(planner) == []


def test_each_pass_goes_one_level_up_and_is_an_event(coder, planner, director, operator):
    escalation = coder.escalate()
    assert pass_up(planner, escalation).status_code == 200
    assert (inbox(planner), inbox(director)) == ([], [escalation["id"]])
    assert decide(planner, escalation).status_code == 404
    assert pass_up(director, escalation).status_code == 200
    assert (inbox(director), coder.poll(escalation)["state"]) == ([], "open")
    assert passes(operator, escalation) == [("director", "people", False), ("planner", "director", False)]


def test_a_repeated_pass_doesnt_skip_a_level(coder, planner, director):
    escalation = coder.escalate()
    assert [pass_up(planner, escalation, key="once").status_code for _ in range(2)] == [200, 200]
    assert pass_up(planner, escalation).status_code == 404
    assert inbox(director) == [escalation["id"]]


def test_only_the_supervisor_that_has_it_may_pass(coder, operator, agent):
    escalation = coder.escalate()
    assert [pass_up(caller, escalation).status_code for caller in (coder, operator, agent)] == [403, 403, 404]
    assert decide(coder, escalation).status_code == 403
    assert operator.get("/inbox").status_code == 403


def test_an_unanswered_escalation_moves_up_every_five_minutes(coder, planner, director, operator):
    escalation = coder.escalate()
    for minutes, holders in [(4.9, [planner]), (5.1, [director]), (10, [director]), (10.3, [])]:
        sweep_after(minutes=minutes)
        assert [supervisor for supervisor in (planner, director) if inbox(supervisor)] == holders
    assert passes(operator, escalation) == [("director", "people", True), ("planner", "director", True)]


def test_the_supervisor_timeout_is_a_queue_setting(queue, coder, director):
    queue.supervisor_timeout_seconds = 20
    queue.save()
    escalation = coder.escalate()
    sweep_after(seconds=21)
    assert inbox(director) == [escalation["id"]]


@pytest.mark.django_db(transaction=True)
def test_paging_starts_only_after_the_last_supervisor(settings, queue, coder, planner):
    settings.OUTBOUND_ALLOW = ["127.0.0.1"]
    with MockWebhook() as hook, time_machine.travel(clock.now(), tick=False) as traveller:
        hook.secret = add_channel(queue, "webhook", hook.url, Actor.command()).secret
        story, escalation = PagingClock(traveller), coder.escalate(severity="critical")
        story.passes(minutes=1)
        pass_up(planner, escalation)
        story.passes(minutes=6)
        assert hook.take_all() == []
        sweep_after(seconds=0)
        story.passes(seconds=1)
        assert hook.take()["data"]["escalations"][0]["id"] == escalation["id"]


def test_a_failure_that_joins_doesnt_come_back_down(coder, planner, director):
    escalation = coder.escalate(task_id="build")
    pass_up(planner, escalation)
    coder.escalate(task_id="build")
    assert (inbox(planner), inbox(director)) == ([], [escalation["id"]])


def test_operators_can_decide_while_a_supervisor_has_it(coder, planner, operator):
    escalation = coder.escalate()
    assert [item["id"] for item in operator.listed(state="open")] == [escalation["id"]]
    assert case_path(escalation) in operator.page("/", view="supervised").html
    operator.decide(escalation, "abort", message="Stop")
    assert inbox(planner) == []
    for late in (decide(planner, escalation), pass_up(planner, escalation)):
        assert (late.status_code, late.json()["decision"]["decided_by"]["name"]) == (409, "operator")


def test_a_withdrawn_escalation_leaves_the_inbox_and_goes_no_further(coder, planner, director):
    coder.post(f"/escalations/{coder.escalate()['id']}/withdraw")
    sweep_after(minutes=6)
    assert (inbox(planner), inbox(director)) == ([], [])


def test_approvals_skip_supervisors(coder, planner):
    approval = coder.escalate(**APPROVAL)
    assert inbox(planner) == []
    assert decide(planner, approval).status_code == 404


def test_once_a_supervisors_resubmit_has_failed_a_person_decides_until_the_task_succeeds(coder, planner, operator):
    planner.decide(coder.escalate(task_id="build"))
    for _ in range(2):
        again = coder.attempt("build", result={"status": "blocked"})["escalation"]
        assert inbox(planner) == []
        operator.decide(again)
    coder.attempt("build", result={"status": "done"})
    later = coder.escalate(task_id="build")
    assert inbox(planner) == [later["id"]]


def test_an_operators_failed_resubmit_doesnt_skip_supervisors(coder, planner, operator):
    operator.decide(coder.escalate(task_id="build"))
    again = coder.escalate(task_id="build")
    assert inbox(planner) == [again["id"]]


def test_a_supervisor_sees_secrets_masked_and_sending_them_back_changes_nothing(coder, planner):
    brief = {"task": "Deploy", "database": "postgres://deploy:hunter2hunter2@db/app"}
    escalation = coder.escalate(brief=brief)
    (item,) = planner.get("/inbox").json()["items"]
    assert "hunter2" not in str([item, planner.read(escalation)])
    assert "hunter2" not in str(planner.decide(escalation, brief=item["brief"] | {"task": "Deploy slowly"}))
    assert coder.poll(escalation)["decision"]["brief"] == brief | {"task": "Deploy slowly"}


@pytest.mark.django_db(transaction=True)
def test_a_pass_that_races_the_supervisors_own_decision_leaves_one_outcome(coder, planner, director):
    escalation = coder.escalate()
    passed, decided = at_once(lambda: pass_up(planner, escalation), lambda: decide(planner, escalation))
    outcome = (passed.status_code, decided.status_code, inbox(director))
    assert outcome in [(200, 404, [escalation["id"]]), (409, 201, [])]
