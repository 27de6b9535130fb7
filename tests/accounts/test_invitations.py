from datetime import timedelta
from urllib.parse import urlsplit

import pytest
import time_machine
from django.test import Client

from escalations import clock
from escalations.accounts.actions.invitations import make_setup_link
from escalations.models import Event, User
from escalations.models.queues import Invitation
from tests.support.accounts import can_log_in, event_types, log_in, new_password, roles, shown
from tests.support.callers import at_once, html

MEMBERS = "/settings/default/members/"


def invite(admin, role="operator", **fields):
    return urlsplit(shown(admin.pages.post(MEMBERS, {"role": role, **fields}), "link")).path


def sign_up(link, name, client=None):
    return (client or Client()).post(link, new_password(username=name))


def test_the_setup_link_makes_the_first_admin_and_logs_them_in(queue, client):
    assert sign_up(make_setup_link(), "owner", client).url == "/"

    assert roles(queue) == {"owner": "admin"}
    assert client.get(MEMBERS).status_code == 200
    assert make_setup_link() is None


def test_setup_links_stop_working_once_there_is_an_admin(queue, make_member, other_queue):
    link = make_setup_link()
    make_member("admin", "admin", other_queue)

    response = sign_up(link, "latecomer")

    assert (response.status_code, roles(queue)) == (410, {})
    assert "already has an admin" in response.text


@pytest.mark.django_db(transaction=True)
def test_two_setup_links_used_at_once_make_one_admin(queue):
    first, second = make_setup_link(), make_setup_link()

    at_once(lambda: sign_up(first, "one"), lambda: sign_up(second, "two"))

    assert list(roles(queue).values()) == ["admin"]


def test_an_invitation_lets_one_new_person_in(admin, queue):
    link = invite(admin, "auditor", label="Compliance")
    assert "Compliance" in admin.page(MEMBERS).css_first("#invitations").text()

    assert sign_up(link, "compliance").url == "/"

    assert "has been used" in sign_up(link, "another").text
    assert roles(queue) == {"admin": "admin", "compliance": "auditor"}
    assert can_log_in("compliance")
    assert event_types("invitation.", "member.") == ["invitation.created", "member.added", "invitation.accepted"]
    assert admin.page(MEMBERS).css_first("#invitations") is None


def test_a_link_is_shown_once_and_not_stored(admin):
    secret = invite(admin).split("/")[2]

    assert secret not in admin.pages.get(MEMBERS).text
    assert secret not in str([*Invitation.objects.values(), *Event.objects.values()])


def test_a_link_is_built_on_the_base_url_when_one_is_set(admin, settings):
    settings.BASE_URL, settings.BASE_URL_IS_SET = "https://agency.example", True

    response = admin.pages.post(MEMBERS, {"role": "operator"})

    assert shown(response, "link").startswith("https://agency.example/invitations/")


def test_opening_a_link_changes_nothing(admin, outsider, client):
    link, before = invite(admin), Event.objects.count()

    assert {visit(link).status_code for visit in (client.get, client.head, outsider.pages.get)} == {200}

    assert Event.objects.count() == before
    assert sign_up(link, "night-shift").status_code == 302


def test_someone_with_an_account_logs_in_and_joins_with_it(admin, outsider, queue, client):
    link = invite(admin)
    assert html(client.get(link)).css_first(f"a[href='/login/?next={link}']")
    assert log_in("outsider", client=client, next=link).url == link

    client.post(link)

    assert roles(queue)["outsider"] == "operator"


def test_an_invitation_raises_a_role_but_never_lowers_one(admin, auditor, queue):
    link = invite(admin)

    assert "still unused" in admin.pages.post(link).text
    auditor.pages.post(link)

    assert roles(queue) == {"admin": "admin", "auditor": "operator"}


def test_a_taken_name_keeps_the_link_and_the_account_as_they_were(admin):
    link = invite(admin)

    response = Client().post(link, new_password("quite another one", username="ADMIN"))

    assert "is taken" in html(response).css_first(".errorlist").text()
    assert can_log_in("admin")
    assert sign_up(link, "night-shift").status_code == 302


def test_an_invitation_expires_after_a_week(admin):
    link = invite(admin)

    with time_machine.travel(clock.now() + timedelta(days=7, seconds=1)):
        assert "has expired" in sign_up(link, "latecomer").text


def test_a_revoked_invitation_lets_nobody_in(admin):
    link = invite(admin)

    admin.pages.post(admin.page(MEMBERS).css_first("#invitations form").attributes["action"])

    assert "was revoked" in sign_up(link, "latecomer").text
    assert event_types("invitation.") == ["invitation.created", "invitation.revoked"]


def test_a_removed_admin_cannot_return_by_a_link_of_their_own(admin, make_member, queue):
    leaver = make_member("leaver", "admin")
    link = invite(leaver, "admin")
    admin.pages.post(f"{MEMBERS}{leaver.record.pk}/remove/")

    assert leaver.pages.post(link).status_code == 410
    assert roles(queue) == {"admin": "admin"}


@pytest.mark.parametrize("path", ["/invitations/cut-short/", "/setup/%00/"])
def test_an_unknown_link_says_so(db, client, path):
    response = client.get(path)

    assert response.status_code == 404
    assert "all of it was copied" in response.text


@pytest.mark.django_db(transaction=True)
def test_an_invitation_used_twice_at_once_lets_one_in(admin):
    link = invite(admin)

    answers = at_once(lambda: sign_up(link, "one"), lambda: sign_up(link, "two"))

    assert [answer.status_code for answer in answers].count(302) == 1
    assert User.objects.count() == 2
