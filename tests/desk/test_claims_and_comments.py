from datetime import timedelta

import pytest
import time_machine
from django.core.management import call_command

from escalations import clock
from escalations.duties import DUTIES
from escalations.models import Escalation, Event
from tests.support.callers import at_once, case_path, html
from tests.support.desk import act, escalate_alone, status, titles, words

ACTS = {
    "claim": {},
    "release": {},
    "assign": {"to": "operator"},
    "snooze": {"minutes": 60},
    "unsnooze": {},
    "severity": {"severity": "high"},
}


def later(**length):
    return time_machine.travel(clock.now() + timedelta(**length))


def events_logged(event_type):
    events = Event.objects.filter(type=f"escalation.{event_type}").order_by("pk")
    return list(events.values_list("escalation__public_id", "actor_name"))


def test_a_claim_informs_others_and_locks_nobody_out(agent, operator, admin):
    case = agent.escalate()
    assert act(operator, case, "claim").url == case_path(case)
    assert "Claimed by you" in status(operator, case)
    assert "Claimed by operator" in status(admin, case)
    assert admin.decide(case)["decided_by"]["name"] == "admin"


def test_a_claim_expires_on_time_and_the_duty_records_it_once(agent, operator):
    case = escalate_alone(agent, "Task")
    act(operator, case, "claim")
    with later(minutes=29):
        DUTIES["claims"].run()
        assert titles(operator, view="mine") == ["Task"]
    with later(minutes=31):
        assert titles(operator, view="unclaimed") == ["Task"]
        DUTIES["claims"].run()
        DUTIES["claims"].run()
    assert events_logged("claim_lapsed") == [(case["id"], "Agency")]


def test_a_claim_can_be_renewed_and_taken_over_but_released_only_by_its_holder(agent, operator, admin):
    case = agent.escalate()
    act(operator, case, "claim")
    first = Escalation.objects.get().first_claimed_at
    with later(minutes=20):
        act(operator, case, "claim")
    with later(minutes=40):
        assert "Claimed by operator" in status(admin, case)
        act(admin, case, "claim")
        act(operator, case, "release")
        assert "Claimed by admin" in status(operator, case)
        act(admin, case, "release")
        assert "Claimed" not in status(operator, case)
    assert events_logged("released") == [(case["id"], "admin")]
    assert Escalation.objects.get().first_claimed_at == first


def test_an_incident_is_claimed_as_one_with_later_arrivals(agent, make_agent, operator, other_queue):
    members = [agent.escalate() for _ in range(3)]
    make_agent("stranger", other_queue).escalate()
    escalate_alone(agent, "Unrelated")
    act(operator, members[1], "claim")
    assert events_logged("claimed") == [(member["id"], "operator") for member in members]
    call_command("audit", "verify")
    late = agent.escalate()
    assert "Claimed by you" in status(operator, late)
    assert titles(operator, view="unclaimed") == ["Unrelated"]
    assert operator.page("/", view="mine").css_first(".case-row").attributes["data-count"] == "4"
    act(operator, late, "release")
    assert titles(operator, view="mine") == []


@pytest.mark.django_db(transaction=True)
def test_two_claims_and_a_decision_at_once_leave_one_holder(agent, operator, admin, make_member):
    first, second, third, fourth = (agent.escalate() for _ in range(4))
    decider = make_member("decider")
    at_once(lambda: act(operator, first, "claim"), lambda: act(admin, fourth, "claim"), lambda: decider.decide(second))
    holders = set(Escalation.objects.filter(state="open").values_list("claimed_by__username", flat=True))
    assert holders in ({"operator"}, {"admin"})
    assert operator.read(third)["state"] == "open"


def test_assigning_puts_a_case_in_a_colleagues_view_until_it_is_undone(agent, operator, admin):
    case = escalate_alone(agent, "Task")
    act(admin, case, "assign", to="operator")
    act(admin, case, "assign", to="operator")
    assert "Assigned to you" in status(operator, case)
    act(admin, case, "assign", to="")
    assert titles(operator, view="mine") == []
    assert [event.data for event in Event.objects.filter(type="escalation.assigned").order_by("pk")] == [
        {"to": "operator", "notify": operator.record.pk},
        {"to": None},
    ]


def test_a_snoozed_case_comes_back_by_itself_or_when_woken(agent, operator):
    woken, left = escalate_alone(agent, "Woken"), escalate_alone(agent, "Left")
    for case in (woken, left):
        act(operator, case, "snooze", minutes=60)
    act(operator, woken, "unsnooze")
    assert titles(operator) == ["Woken"]
    with later(minutes=61):
        assert titles(operator) == ["Woken", "Left"]
        DUTIES["snoozes"].run()
    assert events_logged("unsnoozed") == [(woken["id"], "operator"), (left["id"], "Agency")]


def test_a_new_failure_wakes_a_whole_snoozed_incident(agent, operator):
    agent.escalate()
    act(operator, agent.escalate(), "snooze", minutes=60)
    assert titles(operator) == []
    agent.escalate()
    assert operator.page("/").css_first(".case-row").attributes["data-count"] == "3"
    assert titles(operator, view="snoozed") == []


def test_a_snooze_past_the_deadline_warns(agent, operator):
    response = act(operator, agent.escalate(timeout_seconds=600), "snooze", htmx=True, minutes=60)
    assert "its deadline is earlier" in response.text


def test_changing_the_severity_moves_a_case_up(agent, operator):
    escalate_alone(agent, "First")
    case = escalate_alone(agent, "Second")
    act(operator, case, "severity", severity="critical")
    assert titles(operator) == ["Second", "First"]
    assert Event.objects.get(type="escalation.severity_changed").data == {"from": "normal", "to": "critical"}


def test_a_comment_is_only_for_people_and_its_secrets_are_redacted(agent, operator, auditor):
    case = agent.escalate()
    operator.decide(case)
    act(operator, case, "comment", text="Rotated\x00 postgres://app:hunter2secret@db/x")
    shown = words(auditor.page(case_path(case)).css_first(".history-comment p"))
    assert shown.startswith("Rotated\ufffd postgres://")
    assert "hunter2secret" not in shown
    assert "Rotated" not in str(agent.read(case))
    assert events_logged("commented") == [(case["id"], "operator")]


@pytest.mark.parametrize("htmx", [False, True])
def test_an_invalid_comment_keeps_what_was_typed(agent, operator, htmx):
    response = act(operator, agent.escalate(), "comment", htmx=htmx, text="x" * 10_001)
    form = html(response).css_first("#comment-form")
    assert response.status_code == 422
    assert form.css_first("textarea").text().strip() == "x" * 10_001
    assert "at most 10000 characters" in words(form.css_first(".errorlist"))


@pytest.mark.parametrize(
    ("verb", "fields", "reason"),
    [
        ("assign", {"to": "auditor"}, "Only an operator"),
        ("assign", {"to": "outsider"}, "Only an operator"),
        ("snooze", {"minutes": "-5"}, "Snooze for one of"),
        ("severity", {"severity": "dire"}, "A severity is"),
    ],
)
def test_bad_input_is_refused_with_the_reason(agent, operator, auditor, outsider, verb, fields, reason):
    case = agent.escalate()
    before = Event.objects.count()
    response = act(operator, case, verb, htmx=True, **fields)
    assert (response.status_code, Event.objects.count()) == (422, before)
    assert reason in response.text


def test_a_closed_case_refuses_all_but_comments(agent, operator):
    case = agent.escalate(timeout_seconds=60)
    agent.escalate()
    with later(minutes=2):
        answers = [act(operator, case, verb, htmx=True, **fields) for verb, fields in ACTS.items()]
    assert {(answer.status_code, "already decided" in answer.text) for answer in answers} == {(409, True)}
    assert events_logged("claimed") == []


def test_only_the_queues_operators_may_act(agent, operator, auditor, outsider):
    case = agent.escalate()
    for verb, fields in (ACTS | {"comment": {"text": "Hello"}}).items():
        assert [act(member, case, verb, **fields).status_code for member in (auditor, outsider)] == [403, 404]


def test_a_claim_made_from_a_page_that_showed_none_does_not_take_over(agent, operator, admin):
    case = agent.escalate()
    act(admin, case, "claim", holder="")
    response = act(operator, case, "claim", htmx=True, holder="")
    assert (response.status_code, "admin has just claimed this" in response.text) == (422, True)
    assert "Claimed by admin" in status(operator, case)


def test_taking_over_a_claim_says_whose_it_was(agent, operator, admin):
    case = agent.escalate()
    act(admin, case, "claim")
    assert "You took over the claim from admin" in act(operator, case, "claim", htmx=True, holder="admin").text
    assert "operator took over the claim of admin" in admin.page(case_path(case)).css_first("#history").text()
