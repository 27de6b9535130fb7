"""A queue's auditors keep seeing what a member did before they were removed, and nothing after."""

import pytest

from escalations.accounts.actions.members import set_role
from escalations.models import Actor, Event
from tests.support.accounts import log_in


def remove(admin, member, queue="default"):
    assert admin.pages.post(f"/settings/{queue}/members/{member.record.pk}/remove/").status_code == 302


def about(reader, name):
    """The ids of the events about a person that the API lists."""
    return [int(item["id"]) for item in reader.get("/events").json()["items"] if item["user"] == name]


def last_login():
    return Event.objects.filter(type="user.logged_in").latest("pk").pk


@pytest.fixture
def leaver(make_member):
    member = make_member("night-shift")
    log_in("night-shift")
    log_in("night-shift", "wrong")
    return member


def test_a_removed_members_logins_and_tokens_stay_visible(leaver, admin, auditor):
    before = about(auditor, "night-shift")
    assert {event.type for event in Event.objects.filter(pk__in=before)} == {
        "token.created",
        "user.logged_in",
        "user.login_failed",
    }
    remove(admin, leaver)
    assert about(auditor, "night-shift") == about(admin, "night-shift") == before
    assert set(before) <= {int(link.text()) for link in auditor.page("/events/").css("#events .number a")}
    assert {auditor.pages.get(f"/events/{pk}/").status_code for pk in before} == {200}


def test_what_they_do_after_leaving_is_not_visible(leaver, admin, auditor):
    remove(admin, leaver)
    log_in("night-shift")
    assert last_login() in about(leaver, "night-shift")
    assert last_login() not in about(auditor, "night-shift")
    assert auditor.pages.get(f"/events/{last_login()}/").status_code == 404


def test_a_removal_shows_nothing_to_operators_or_to_other_queues(leaver, admin, operator, outsider):
    remove(admin, leaver)
    assert about(operator, "night-shift") == about(outsider, "night-shift") == []


def test_after_a_second_stay_the_later_removal_counts(leaver, admin, auditor, queue, make_member):
    remove(admin, leaver)
    set_role(queue, leaver.record, "operator", Actor.command())
    log_in("night-shift")
    before = about(auditor, "night-shift")
    remove(admin, leaver)
    log_in("night-shift")
    remove(admin, make_member("day-shift"))
    assert about(auditor, "night-shift") == before
