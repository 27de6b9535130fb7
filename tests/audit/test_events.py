import pytest
from django.test import Client

from escalations.events.actions import record_event
from escalations.events.sentences import event_sentence
from escalations.events.types import EventType
from escalations.models import Actor, Event
from tests.support.callers import PASSWORD


def listed(member, **filters):
    response = member.get("/events", **filters)
    assert response.status_code == 200, response.text
    return response.json()["items"]


def test_an_escalations_events_are_listed_in_order(agent, operator, auditor):
    escalation = agent.escalate(task_id="one")
    agent.escalate(task_id="another")
    operator.decide(escalation)
    agent.poll(escalation)
    story = listed(auditor, escalation_id=escalation["id"])
    assert [(each["type"], each["actor"]["name"]) for each in story] == [
        ("escalation.opened", "ledger-bot"),
        ("escalation.decided", "operator"),
        ("decision.fetched", "ledger-bot"),
    ]
    assert story[1]["actor"] == {"type": "operator", "id": str(operator.record.pk), "name": "operator"}
    assert (story[1]["data"]["action"], story[1]["task_id"], story[1]["queue"]) == ("resubmit", "one", "default")


@pytest.mark.parametrize("order", ["newest", "oldest"])
def test_pages_hold_every_event_once(agent, admin, order):
    for _ in range(4):
        agent.escalate()
    seen, cursor = [], ""
    while cursor is not None:
        page = admin.get("/events", limit=2, cursor=cursor, order=order).json()
        seen, cursor = seen + [int(each["id"]) for each in page["items"]], page["next_cursor"]
    assert seen == sorted(Event.objects.values_list("pk", flat=True), reverse=order == "newest")


def test_filters_narrow_the_log(agent, operator):
    operator.decide(agent.escalate())
    assert [each["type"] for each in listed(operator, type="escalation")] == ["escalation.decided", "escalation.opened"]
    assert len(listed(operator, type="escalation.opened")) == len(listed(operator, actor="operator")) == 1
    assert listed(operator, until="2001-01-01") == listed(operator, queue="other") == []


@pytest.mark.parametrize(
    "bad", [{"cursor": "x"}, {"cursor": "9" * 30}, {"type": "a\0"}, {"since": "x"}, {"order": "x"}]
)
def test_a_bad_filter_is_refused_by_name(auditor, bad):
    assert [error["pointer"] for error in auditor.get("/events", **bad).json()["errors"]] == [f"/{next(iter(bad))}"]
    assert auditor.pages.get("/events/", bad).status_code == 422


def test_the_log_is_for_the_queues_members(agent, outsider):
    escalation = agent.escalate()
    assert agent.get("/events").status_code == 403
    assert outsider.get("/events", escalation_id=escalation["id"]).status_code == 404
    assert [each for each in listed(outsider) if each["queue"] == "default"] == []
    assert outsider.pages.get(f"/events/{Event.objects.last().pk}/").status_code == 404
    assert not outsider.page("/events/", escalation_id=escalation["id"]).css("#events")


def test_a_login_is_seen_by_that_person_and_by_their_admins_and_auditors(
    operator, admin, auditor, outsider, make_member
):
    Client().post("/login/", {"username": "operator", "password": PASSWORD})
    members = [operator, admin, auditor, make_member("night-shift"), outsider]
    assert [len(listed(each, type="user.logged_in")) for each in members] == [1, 1, 1, 0, 0]
    assert [each["user"] for each in listed(outsider, type="token")] == ["outsider"]


def test_the_page_shows_sentences_and_leads_to_each_event(agent, operator):
    operator.decide(agent.escalate(), "abort", message="Stop")
    row = operator.page("/events/").css_first("#events tbody tr")
    assert row.css_first("td").text() == "operator decided to abort, by the API"
    assert "content_digest" in operator.page(row.css("a")[-1].attributes["href"]).text()


def test_an_event_of_an_unknown_type_or_shape_is_still_shown(queue):
    unknown = record_event("gadget.powered_up", Actor.system(), queue, volts=5)
    assert event_sentence(unknown) == "Agency powered up the gadget (volts: 5)"
    assert (
        event_sentence(record_event("escalation.assigned", Actor.system(), queue)) == "Agency assigned the escalation"
    )


def test_every_type_that_an_action_records_has_a_sentence():
    recorded = {each.value for each in EventType}
    assert len(recorded) > 60
    assert (
        recorded - {each.value for each in EventType if each.label[0].islower()} == set()
    )  # Django's default is titled.
