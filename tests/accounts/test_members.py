from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from escalations import clock
from escalations.models import Escalation, Event, Membership, Queue, Token
from escalations.models.queues import Invitation
from tests.support.accounts import event_types, events, roles
from tests.support.callers import at_once, html

MEMBERS = "/settings/default/members/"


def set_role(admin, person, role, **options):
    return admin.pages.post(f"{MEMBERS}{person.record.pk}/role/", {"role": role}, **options)


def remove(admin, person, **options):
    return admin.pages.post(f"{MEMBERS}{person.record.pk}/remove/", **options)


def demote(admin, person, **options):
    return set_role(admin, person, "auditor", **options)


@pytest.mark.parametrize("name", ["payments", "Team 日本 #1?"])
def test_an_admin_creates_a_queue_and_becomes_its_admin(admin, name):
    response = admin.pages.post("/settings/", {"name": name}, follow=True)

    assert html(response).css_first("h1").text() == "Members"
    assert roles(Queue.objects.get(name=name)) == {"admin": "admin"}
    assert event_types("queue.", "member.") == ["queue.created", "member.added"]


def test_a_taken_queue_name_is_refused_and_gives_no_role_there(admin, other_queue):
    response = admin.pages.post("/settings/", {"name": "other"})

    assert response.status_code == 422
    assert html(response).css_first("[name=name]").attributes["value"] == "other"
    assert roles(other_queue) == {}


def test_an_operator_sees_only_their_queues_and_creates_none(operator, other_queue):
    assert [name.text() for name in operator.page("/settings/").css("tbody strong")] == ["default"]
    assert operator.pages.post("/settings/", {"name": "mine"}).status_code == 403


def test_a_new_role_applies_immediately_to_tokens_too(admin, operator, agent):
    escalation = agent.escalate()

    demote(admin, operator)

    assert operator.post(f"/escalations/{escalation['id']}/decision", {"action": "resubmit"}).status_code == 403
    [event] = events("member.")
    assert (event.actor_name, event.data["from"], event.data["to"]) == ("admin", "operator", "auditor")


def test_an_unknown_role_is_refused(admin, operator, queue):
    assert "A role is one of" in set_role(admin, operator, "boss", follow=True).text
    assert roles(queue)["operator"] == "operator"


def test_a_removed_person_sees_nothing_of_the_queue(admin, operator, agent):
    agent.escalate()

    remove(admin, operator)

    assert operator.listed() == []
    assert "You are in no queue" in operator.page("/agents/").text()
    assert event_types("member.") == ["member.removed"]


@pytest.mark.parametrize("step_down", [remove, demote])
def test_whoever_can_no_longer_decide_loses_their_claims_and_assignments_there(
    admin, operator, agent, make_agent, other_queue, step_down
):
    Membership.objects.create(user=operator.record, queue=other_queue, role="operator")
    agent.escalate()
    make_agent("other-bot", other_queue).escalate()
    until = clock.now() + timedelta(minutes=30)
    Escalation.objects.update(claimed_by=operator.record, claim_expires_at=until, assigned_to=operator.record)

    step_down(admin, operator)

    held = Escalation.objects.order_by("pk").values_list("claimed_by", "claim_expires_at", "assigned_to")
    assert list(held) == [(None, None, None), (operator.record.pk, until, operator.record.pk)]
    assert event_types("escalation.released", "escalation.assigned") == ["escalation.released", "escalation.assigned"]


@pytest.mark.parametrize("step_down", [remove, demote])
def test_the_last_admin_stays_until_there_is_another(admin, operator, queue, step_down):
    assert "last admin of default" in step_down(admin, admin, follow=True).text
    assert roles(queue)["admin"] == "admin"

    set_role(admin, operator, "admin")

    assert step_down(admin, admin, follow=True).status_code == 200
    assert roles(queue).get("admin") != "admin"


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("step_down", [remove, demote])
def test_one_admin_remains_when_two_demote_or_remove_each_other_at_once(admin, make_member, queue, step_down):
    rival = make_member("rival", "admin")

    at_once(lambda: step_down(admin, rival), lambda: step_down(rival, admin))

    assert list(roles(queue).values()).count("admin") == 1


@pytest.fixture
def admin_paths(admin, auditor, agent):
    """Paths under a queue's settings, with ids from the queue `default`."""
    admin.pages.post(MEMBERS, {"role": "operator"})
    return [
        *(f"members/{auditor.record.pk}/{verb}/" for verb in ("role", "remove", "unlock")),
        f"invitations/{Invitation.objects.get().pk}/revoke/",
        f"tokens/{Token.objects.get(agent=agent.record).pk}/revoke/",
        f"agents/{agent.record.pk}/supervisor/",
    ]


def test_only_an_admin_of_the_queue_changes_it(admin_paths, operator, auditor, outsider):
    def answers(person, queue, paths):
        fields = {"role": "admin", "name": "new"}
        return {person.pages.post(f"/settings/{queue}/{path}", fields).status_code for path in paths}

    before, paths = Event.objects.count(), [*admin_paths, "members/", "agents/"]

    assert answers(operator, "default", paths) == answers(auditor, "default", paths) == {403}
    assert answers(outsider, "default", paths) == answers(outsider, "other", admin_paths) == {404}
    assert Event.objects.count() == before


def test_no_get_changes_anything(admin_paths, admin):
    before = Event.objects.count()

    for path in [*admin_paths, "members/", "agents/"]:
        assert admin.pages.get(f"/settings/default/{path}", {"role": "admin", "name": "new"}).status_code in (200, 405)

    assert Event.objects.count() == before


@pytest.mark.parametrize("path", [MEMBERS, "/settings/default/agents/", "/agents/", "/account/tokens/"])
def test_a_page_takes_as_many_queries_for_many_rows_as_for_one(admin, agent, make_agent, make_member, path):
    def queries_after_adding(names):
        for name in names:
            make_member(name)
            make_agent(name, supervisor=agent)
            admin.pages.post(MEMBERS, {"role": "operator"})
            admin.pages.post("/account/tokens/")
        with CaptureQueriesContext(connection) as queries:
            admin.page(path)
        return len(queries)

    assert queries_after_adding("a") == queries_after_adding("bcd")
