from datetime import datetime, timedelta

import pytest

from escalations import clock
from tests.support.callers import at_once, case_path

BODIES = {"claim": None, "release": None, "assign": {"user": "operator"}, "snooze": {"minutes": 5}}


def act(caller, escalation, verb, body=None, status=200, **options):
    response = caller.post(f"/escalations/{escalation['id']}/{verb}", body, **options)
    assert response.status_code == status, response.text
    return response.json()


def events(member, escalation, type):
    found = member.get("/events", escalation_id=escalation["id"]).json()["items"]
    return [event["actor"]["name"] for event in found if event["type"] == f"escalation.{type}"]


def comments(member, escalation, **query):
    return member.get(f"/escalations/{escalation['id']}/comments", **query).json()


def test_a_claim_covers_the_incident_and_shows_on_the_desk_until_it_is_released(agent, operator, admin):
    first, second = agent.escalate(task_id="a"), agent.escalate(task_id="b")
    claim = act(operator, first, "claim")["claim"]
    assert claim["user"] == "operator"
    assert admin.read(second)["claim"] == claim
    assert "Take over" in admin.page(case_path(second)).text()
    assert act(operator, second, "release")["claim"] is None
    assert events(admin, first, "claimed") == events(admin, first, "released") == ["operator"]


def test_a_colleagues_claim_can_be_taken_over_but_not_released(agent, operator, admin):
    escalation = agent.escalate()
    act(operator, escalation, "claim")
    kept = act(admin, escalation, "release")
    assert (kept["claim"]["user"], kept["warnings"]) == ("operator", ["The claim is operator’s, so it stays."])
    taken = act(admin, escalation, "claim")
    assert (taken["claim"]["user"], taken["warnings"]) == ("admin", ["You took over the claim from operator."])


def test_a_retried_claim_does_not_take_the_case_back(agent, operator, admin):
    escalation = agent.escalate()
    act(operator, escalation, "claim", key="one")
    act(admin, escalation, "claim")
    assert act(operator, escalation, "claim", key="one")["claim"]["user"] == "admin"


def test_an_expired_claim_and_snooze_are_null(agent, operator):
    escalation = agent.escalate()
    act(operator, escalation, "claim")
    act(operator, escalation, "snooze", {"minutes": 5})
    with clock.set_to(clock.now() + timedelta(hours=1)):
        read = operator.read(escalation)
    assert (read["claim"], read["snoozed_until"]) == (None, None)


@pytest.mark.parametrize("body", [{"user": "admin"}, {"user": " Admin\n"}, {"user": "@admin"}, {"User": "admin"}])
def test_assigning_takes_a_name_as_people_type_it_and_null_unassigns(agent, operator, admin, body):
    escalation = agent.escalate()
    assigned = act(operator, escalation, "assign", body)
    assert assigned["assigned_to"] == "admin"
    assert assigned["warnings"] == ["admin has no working contact channel, and wasn’t notified."]
    assert act(operator, escalation, "assign", {"user": None})["assigned_to"] is None


@pytest.mark.parametrize("minutes", [45, "45", 45.0])
def test_a_snooze_lasts_its_minutes_and_zero_ends_it(agent, operator, minutes):
    escalation = agent.escalate(timeout_seconds=600)
    with clock.set_to(now := clock.now().replace(microsecond=0)):
        snoozed = act(operator, escalation, "snooze", {"minutes": minutes})
    assert datetime.fromisoformat(snoozed["snoozed_until"]) == now + timedelta(minutes=45)
    assert snoozed["warnings"] == ["It is snoozed, but its deadline is earlier and still applies."]
    assert escalation["id"] in operator.page("/", view="snoozed").html
    assert act(operator, escalation, "snooze", {"minutes": 0})["snoozed_until"] is None


def test_a_comment_is_redacted_shown_on_the_desk_and_allowed_on_a_closed_case(agent, operator, auditor):
    escalation = agent.escalate()
    operator.decide(escalation)
    answer = act(operator, escalation, "comments", {"text": "@nobody set password=hunter2hunter2\0"}, 201)
    assert answer["warnings"] == ["The comment is saved. Nobody in this queue is named @nobody."]
    (comment,) = comments(auditor, escalation)["items"]
    assert comment["author"] == "operator"
    assert comment["text"].startswith("@nobody set password=[REDACTED]")
    assert "set password=[REDACTED]" in auditor.page(case_path(escalation)).text()


def test_comments_are_listed_newest_first_in_pages(agent, operator):
    escalation = agent.escalate()
    for text in "abc":
        act(operator, escalation, "comments", {"text": text}, 201)
    first = comments(operator, escalation, limit=2)
    rest = comments(operator, escalation, cursor=first["next_cursor"])
    assert [comment["text"] for comment in first["items"] + rest["items"]] == ["c", "b", "a"]


@pytest.mark.django_db(transaction=True)
def test_a_comment_sent_twice_at_once_with_one_key_is_saved_once(agent, operator):
    escalation = agent.escalate()
    at_once(*[lambda: act(operator, escalation, "comments", {"text": "On it"}, 201, key="one")] * 2)
    assert len(comments(operator, escalation)["items"]) == 1


@pytest.mark.parametrize(
    ("verb", "body", "cause"),
    [
        ("assign", {"to": "admin"}, "`user` is required"),
        ("assign", {"user": ["admin"]}, "`user` must be a string"),
        ("assign", {"user": "auditor"}, "None is named auditor"),
        ("assign", {"user": "outsider"}, "None is named outsider"),
        ("snooze", None, "`minutes` is required"),
        ("snooze", {"minutes": "1h"}, "`minutes` must be a number from 0 to 10,080"),
        ("snooze", {"minutes": -1}, "`minutes` must be a number from 0 to 10,080"),
        ("snooze", {"minutes": 10_081}, "`minutes` must be a number from 0 to 10,080"),
        ("comments", {"text": " "}, "`text` is required"),
        ("comments", {"text": "x" * 10_001}, "up to 10,000 characters"),
        ("comments", ["On it"], "must be a JSON object"),
    ],
)
def test_a_bad_body_gets_its_cause_and_changes_nothing(agent, operator, auditor, outsider, verb, body, cause):
    escalation = agent.escalate()
    before = operator.get("/events").json()
    assert cause in act(operator, escalation, verb, body, 422)["detail"]
    assert operator.get("/events").json() == before


def test_an_unknown_field_is_named_in_a_warning(agent, operator):
    answer = act(operator, agent.escalate(), "claim", {"minutes": 5})
    assert answer["warnings"] == ["`minutes` is not a field of this call; it was ignored."]


@pytest.mark.parametrize("verb", BODIES)
def test_a_closed_escalation_answers_409_with_its_decision(agent, operator, verb):
    escalation = agent.escalate()
    operator.decide(escalation)
    assert act(operator, escalation, verb, BODIES[verb], 409)["decision"]["action"] == "resubmit"


def test_an_agent_is_not_told_who_works_on_its_escalation(agent, operator):
    escalation = agent.escalate()
    act(operator, escalation, "claim")
    assert not {"claim", "assigned_to", "snoozed_until"} & agent.read(escalation).keys()
