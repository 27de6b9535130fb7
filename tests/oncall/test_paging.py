"""Who is notified, and when."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfoNotFoundError

import pytest
from django.db import connection

from escalations.duties import DUTIES
from escalations.models import Membership, Severity
from escalations.models.oncall import Schedule
from escalations.oncall.actions import hooks
from tests.oncall.helpers import add_policy, add_schedule, claim, step
from tests.support.callers import case_path
from tests.support.decision_forms import send
from tests.support.desk import act


def test_with_no_policy_every_channel_is_notified_at_once_and_only_once(
    clock, agent, add_channel, hook, pager, slack, smtp
):
    add_channel("slack", slack.url)
    add_channel("email", "team@example.com")
    escalation = agent.escalate(summary="The ledger is stuck")
    clock.passes()
    link = f"https://agency.example.com{case_path(escalation)}"
    for message in (str(hook.take()), str(pager.take()), str(slack.take()), smtp.take().get_content()):
        assert "The ledger is stuck" in message
        assert link in message
    clock.passes(hours=5)


def test_a_low_escalation_pages_only_once_its_severity_is_raised(clock, agent, hook):
    agent.escalate(task_id="t", severity="low")
    clock.passes(minutes=5)
    assert hook.take_all() == []
    agent.escalate(task_id="t", severity="high")
    clock.passes()
    assert hook.take()["data"]["severity"] == "high"


def test_another_queues_channel_is_not_notified(clock, make_agent, other_queue, hook):
    make_agent("stranger", other_queue).escalate()
    clock.passes(minutes=2)
    assert hook.requests == []


def test_people_are_paged_only_when_the_supervisor_passes(clock, make_agent, hook):
    supervisor = make_agent("supervisor")
    escalation = make_agent("worker", supervisor=supervisor).escalate()
    clock.passes(minutes=2)
    assert hook.take_all() == []
    supervisor.post(f"/escalations/{escalation['id']}/pass")
    clock.passes()
    assert hook.take()["data"]["escalations"][0]["id"] == escalation["id"]


def test_a_policy_takes_its_steps_in_turn_repeats_and_ends(clock, agent, admin, make_responder, smtp):
    first, backup = make_responder("first"), make_responder("backup")
    add_policy(admin, step(first, wait=5), step(backup, wait=20), repeats=1)
    agent.escalate()
    for minutes, paged in [
        (0, ["first"]),
        (4, []),
        (1, ["backup"]),
        (19, []),
        (1, ["first"]),
        (5, ["backup"]),
        (99, []),
    ]:
        clock.passes(minutes=minutes)
        assert smtp.take_recipients() == paged


def test_the_policy_is_chosen_by_severity_and_again_when_that_rises(clock, agent, admin, make_responder, smtp):
    add_policy(admin, step(make_responder("days")))
    add_policy(admin, step(make_responder("nights")), severity=Severity.CRITICAL)
    for severity, paged in [("low", []), ("high", ["days"]), ("critical", ["nights"])]:
        agent.escalate(task_id="t", severity=severity)
        clock.passes()
        assert smtp.take_recipients() == paged


def test_someone_named_twice_in_a_step_is_paged_once(clock, agent, admin, make_responder, smtp):
    first = make_responder("first")
    add_policy(admin, step(first, add_schedule(admin, first)))
    agent.escalate()
    clock.passes()
    assert smtp.take_recipients() == ["first"]


def test_the_page_follows_the_handover_on_the_day_the_clocks_change(
    clock, time_machine, agent, admin, operator, make_responder, smtp
):
    schedule = add_schedule(admin, make_responder("leaving"), make_responder("arriving"), first_day="2027-03-07")
    add_policy(admin, step(schedule))
    for hour, minute, paged in [(13, 59, "leaving"), (14, 0, "arriving")]:  # 09:00 in Chicago was 15:00 the day before.
        time_machine.move_to(datetime(2027, 3, 14, hour, minute, tzinfo=UTC), tick=False)
        escalation = agent.escalate()
        clock.passes()
        assert smtp.take_recipients() == [paged]
        operator.decide(escalation)


def test_an_override_takes_the_pages_until_it_ends(clock, agent, admin, make_responder, smtp):
    regular, cover = make_responder("regular"), make_responder("cover")
    schedule = add_schedule(admin, regular)
    add_policy(admin, step(schedule, wait=60), repeats=1)
    override = {"person": cover.record.pk, "start": "2027-01-12T20:00", "end": "2027-01-12T21:30"}  # It is 21:00 there.
    assert cover.pages.post(schedule.get_absolute_url(), override).status_code == 302
    agent.escalate()
    clock.passes()
    assert smtp.take_recipients() == ["cover"]
    clock.passes(hours=1)
    assert smtp.take_recipients() == ["regular"]


def test_a_step_whose_person_has_left_is_skipped(clock, agent, admin, make_responder, smtp):
    gone = make_responder("gone")
    add_policy(admin, step(gone), step(make_responder("backup")))
    Membership.objects.filter(user=gone.record).delete()
    agent.escalate()
    clock.passes()
    assert smtp.take_recipients() == ["backup"]


def test_a_removed_member_gets_no_pending_pages(clock, agent, admin, operator, add_channel, receiver):
    add_channel("webhook", receiver.url, operator.record)
    add_policy(admin, step(operator))
    receiver.failing = (503, "upstream is down", {})
    agent.escalate()
    clock.passes()
    admin.pages.post(f"/settings/default/members/{operator.record.pk}/remove/", {"confirmed": "on"})
    clock.passes(minutes=1)
    assert len(receiver.requests) == 1


def test_a_policy_that_reaches_nobody_falls_back_on_the_queues_channels(clock, agent, admin, operator, hook):
    add_policy(admin, step(operator))
    agent.escalate()
    clock.passes()
    assert hook.take()["type"] == "message.page"


def test_a_policy_whose_last_person_leaves_midway_falls_back_too(clock, agent, admin, make_responder, smtp, hook):
    only = make_responder("only")
    add_policy(admin, step(only, wait=5), repeats=2)
    agent.escalate()
    clock.passes()
    assert smtp.take_recipients() == ["only"]
    Membership.objects.filter(user=only.record).delete()
    clock.passes(minutes=5)
    assert hook.take()["type"] == "message.page"
    clock.passes(hours=1)


def test_an_error_in_one_queues_setup_does_not_stop_other_queues(
    clock, agent, admin, make_agent, other_queue, add_channel, webhook
):
    add_policy(admin, step(add_schedule(admin, admin)))
    Schedule.objects.update(time_zone="Unknown/ToThisWorker")
    webhook.secret = add_channel("webhook", webhook.url, other_queue).secret
    agent.escalate()
    escalation = make_agent("stranger", other_queue).escalate()
    with pytest.raises(ZoneInfoNotFoundError):
        clock.passes()
    assert webhook.take()["data"]["escalations"][0]["id"] == escalation["id"]


def test_paging_resumes_when_a_claim_expires(clock, agent, admin, make_responder, smtp):
    sleeper, backup = make_responder("sleeper"), make_responder("backup")
    add_policy(admin, step(sleeper, wait=5), step(backup))
    escalation = agent.escalate()
    clock.passes()
    assert smtp.take_recipients() == ["sleeper"]
    claim(sleeper, escalation)
    for minutes, paged in [(0, []), (29, []), (1, ["sleeper"]), (5, ["backup"])]:
        clock.passes(minutes=minutes)
        assert smtp.take_recipients() == paged


def test_a_held_case_pages_nobody_until_its_decision_is_undone(clock, agent, operator, hook):
    escalation = agent.escalate()
    send(operator, escalation, "resubmit")
    clock.passes()
    assert hook.take_all() == []
    act(operator, escalation, "decide/undo")
    clock.passes()
    assert hook.take()["data"]["escalations"][0]["id"] == escalation["id"]


def test_an_operator_is_messaged_when_their_held_decision_is_cancelled(clock, agent, make_responder, smtp):
    escalation = agent.escalate()
    send(make_responder("sleeper"), escalation, "resubmit")
    agent.post(f"/escalations/{escalation['id']}/withdraw")
    clock.passes()
    message = smtp.take()
    assert (message["To"], "Your decision was cancelled" in message["Subject"]) == ("sleeper@example.com", True)


def test_a_claims_holder_is_messaged_when_it_is_taken_over(clock, agent, operator, make_responder, smtp):
    escalation = agent.escalate()
    claim(make_responder("sleeper"), escalation)
    claim(operator, escalation)
    clock.passes()
    message = smtp.take()
    assert (message["To"], "operator took over your claim" in message["Subject"]) == ("sleeper@example.com", True)


def test_a_claim_on_one_of_an_incident_covers_those_that_join_it(clock, agent, operator, hook):
    agent.escalate()
    second = agent.escalate()
    clock.passes()
    assert hook.take()["data"]["escalations"][0]["open_count"] == 2
    claim(operator, second)
    agent.escalate()
    clock.passes()
    clock.passes(minutes=29)
    assert hook.take_all() == []
    clock.passes(minutes=1)
    assert hook.take()["data"]["escalations"][0]["open_count"] == 3


def test_a_snooze_pauses_paging_until_it_ends(clock, agent, operator, hook):
    escalation = agent.escalate()
    clock.passes()
    hook.take()
    operator.pages.post(f"{case_path(escalation)}snooze/", {"minutes": 60})
    clock.passes()
    clock.passes(minutes=59)
    assert hook.take_all() == []
    clock.passes(minutes=1)
    assert hook.take()["type"] == "message.page"


def test_lowering_the_severity_to_low_stops_a_policy(clock, agent, admin, make_responder, smtp):
    add_policy(admin, step(make_responder("first")), repeats=3)
    escalation = agent.escalate()
    clock.passes()
    assert smtp.take_recipients() == ["first"]
    admin.pages.post(f"{case_path(escalation)}severity/", {"severity": "low"})
    clock.passes(minutes=10)
    assert smtp.take_all() == []


def test_deciding_part_of_an_incident_pauses_paging_for_a_while(clock, agent, operator, hook):
    first, second = agent.escalate(), agent.escalate()
    clock.passes()
    hook.take()
    operator.decide(first)
    clock.passes()
    clock.passes(minutes=9)
    assert hook.take_all() == []
    clock.passes(minutes=1)
    assert hook.take()["data"]["escalations"][0]["id"] == second["id"]


def test_a_failure_that_comes_back_right_after_a_decision_pages_at_once(clock, agent, operator, hook):
    first = agent.escalate()
    clock.passes()
    hook.take()
    operator.decide(first)
    again = agent.escalate()
    clock.passes()
    assert hook.take()["data"]["escalations"][0]["id"] == again["id"]


def test_paging_stops_on_a_decision_a_withdrawal_a_recovery_or_a_deadline(
    clock, agent, admin, operator, make_responder, smtp
):
    add_policy(admin, step(make_responder("first")), repeats=5)
    decided, withdrawn = agent.escalate(error="disk full"), agent.escalate(error="no such table")
    agent.escalate(task_id="recovers")
    agent.escalate(error="bad gateway", timeout_seconds=60)
    clock.passes()
    assert len(smtp.take_all()) == 4
    operator.decide(decided)
    agent.post(f"/escalations/{withdrawn['id']}/withdraw")
    assert agent.attempt("recovers", result={"status": "done"})["action"] == "complete"
    clock.passes(minutes=10)
    assert smtp.take_all() == []
    DUTIES["deadlines"].run()
    assert operator.listed(state="open") == []


def test_one_person_can_be_notified_directly(clock, queue, make_responder, smtp):
    hooks.notify_user(make_responder("first").record, queue, "Your canary failed", "/batches/1/")
    clock.passes()
    mail = smtp.take()
    assert mail["Subject"] == "[default] Your canary failed"
    assert "https://agency.example.com/batches/1/" in mail.get_content()


def test_a_queue_without_on_call_costs_one_query_per_report(agent):
    statements = []

    def record(execute, sql, *rest):
        statements.append(sql)
        return execute(sql, *rest)

    with connection.execute_wrapper(record):
        agent.escalate()
    tables = ("escalations_channel", "escalations_policy", "escalations_cue", "escalations_paging")
    assert sum(any(table in sql for table in tables) for sql in statements) == 1
