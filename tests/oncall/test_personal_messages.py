"""Assignments and mentions reach the person's contact channels."""

import pytest

from escalations.models import Role
from tests.support.callers import case_path
from tests.support.desk import act


def test_an_assignee_gets_one_message_for_the_whole_incident(clock, agent, operator, make_responder, smtp):
    make_responder("backup")
    first = agent.escalate(summary="The ledger is stuck")
    agent.escalate()
    for _ in range(2):
        act(operator, first, "assign", to="backup")
    clock.passes()
    mail = smtp.take()
    assert mail["To"] == "backup@example.com"
    assert mail["Subject"] == "[default] operator assigned you a case: The ledger is stuck"
    assert case_path(first) in mail.get_content()


def test_assigning_or_mentioning_yourself_sends_nothing(clock, agent, make_responder, smtp):
    backup = make_responder("backup")
    escalation = agent.escalate()
    act(backup, escalation, "assign", to="backup")
    act(backup, escalation, "comment", text="A note for @backup")
    act(backup, escalation, "assign", to="")
    clock.passes()
    assert smtp.take_all() == []


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("@backup look", ["backup"]),
        ("Over to @Backup.", ["backup"]),
        ("(@backup, @night.shift: @backup?)", ["backup", "night.shift"]),
        ("@backup's turn", ["backup"]),
        ("请看@backup", ["backup"]),
        ("@backups", []),
        ("Mail ops@backup or see https://example.com/@backup", []),
    ],
)
def test_a_mention_messages_each_named_member_once(clock, agent, operator, make_responder, smtp, text, told):
    make_responder("backup")
    make_responder("night.shift")
    act(operator, agent.escalate(), "comment", text=text)
    clock.passes()
    assert smtp.take_recipients() == told


def test_a_mention_quotes_the_comment_without_its_secrets(clock, agent, operator, make_member, add_channel, smtp):
    add_channel("email", "audit@example.com", make_member("audit", Role.AUDITOR).record)
    act(operator, agent.escalate(), "comment", text="@audit rotated\npostgres://app:hunter2secret@db/x")
    clock.passes()
    mail = smtp.take()
    assert mail["Subject"].startswith("[default] operator mentioned you: @audit rotated postgres://app:")
    assert "hunter2secret" not in mail["Subject"] + mail.get_content()


def test_a_mention_of_someone_outside_the_queue_tells_only_its_author(
    clock, agent, operator, outsider, add_channel, smtp
):
    add_channel("email", "outsider@example.com", outsider.record)
    response = act(operator, agent.escalate(), "comment", htmx=True, text="@outsider look")
    clock.passes()
    assert smtp.take_all() == []
    assert "Nobody in this queue is named @outsider" in response.text


@pytest.mark.parametrize(("verb", "fields"), [("assign", {"to": "admin"}), ("comment", {"text": "@admin look"})])
def test_the_sender_learns_that_a_colleague_has_no_contact_channel(agent, operator, admin, verb, fields):
    response = act(operator, agent.escalate(), verb, htmx=True, **fields)
    assert "admin has no working contact channel, and wasn’t notified" in response.text


def test_erasing_the_task_drops_an_unsent_mention(clock, agent, admin, operator, make_responder, smtp):
    make_responder("backup")
    escalation = agent.escalate(task_id="job")
    act(operator, escalation, "comment", text="@backup the customer lives at 1 Main Street")
    operator.decide(escalation)
    link = admin.page(case_path(escalation)).css_first(".case-path a").attributes["href"]
    assert admin.pages.post(f"{link}erase/", {"understood": "on"}).status_code == 302
    clock.passes()
    assert smtp.take_all() == []


def test_the_pagerduty_alert_for_a_mention_closes_by_itself(clock, agent, admin, operator, add_channel, pagerduty):
    add_channel("pagerduty", pagerduty.key, admin.record)
    act(operator, agent.escalate(), "comment", text="@admin look")
    for minutes, actions in [(0, ["trigger"]), (59, []), (1, ["resolve"])]:
        clock.passes(minutes=minutes)
        assert pagerduty.take_actions() == actions
