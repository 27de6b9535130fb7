import re
from datetime import timedelta

import pytest
from django.test import Client

from escalations import clock
from escalations.models import Event, User
from escalations.models.slack import SlackLink, SlackLinkOffer


def ask_for_link(slack, message, user="U0ALICE"):
    assert slack.click(message, "Go", user).status == 200
    return take_link(slack, user)


def take_link(slack, user="U0ALICE"):
    (reply,) = slack.take_ephemerals()
    assert reply.user == user
    assert "Nothing was done" in reply.words
    return re.search(r"<http://[^/]+(/slack/link/[^|]+)\|", reply.words)[1]


def test_an_unlinked_person_is_told_privately_and_acts_once_linked(slack, message, handled, operator, app):
    path = ask_for_link(slack, message)
    page = operator.pages.get(path)
    assert all(fact in page.text for fact in ("Alice", "U0ALICE", "Acme", slack.TEAM))
    assert not SlackLink.objects.exists()
    assert handled == []

    assert "click the button again" in operator.pages.post(path, follow=True).text
    slack.click(message, "Go")

    assert handled == [({app.queue_id}, operator.record)]
    event = Event.objects.get(type="slack.linked")
    assert (event.user, event.data["slack_user"]) == (operator.record, "U0ALICE")


def test_a_link_needs_a_login(slack, message):
    path = ask_for_link(slack, message)

    assert Client().post(path)["Location"] == f"/login/?next={path}"
    assert not SlackLink.objects.exists()


def test_linking_uses_up_every_link_of_that_slack_user(slack, message, operator, admin):
    paths = [ask_for_link(slack, message) for _ in range(2)]
    operator.pages.post(paths[0])

    for path in paths:
        response = admin.pages.post(path)
        assert response.status_code == 404
        assert "already used" in response.text
    assert SlackLink.objects.get().user == operator.record


def test_a_link_expires_and_is_then_deleted(slack, message, operator):
    path = ask_for_link(slack, message)

    with clock.set_to(clock.now() + timedelta(minutes=16)):
        assert operator.pages.post(path).status_code == 404
    SlackLinkOffer.objects.update(expires_at=clock.now())
    ask_for_link(slack, message, "U0BOB")

    assert SlackLinkOffer.objects.get().slack_user_id == "U0BOB"


def test_a_person_sees_and_removes_only_their_own_links(slack, message, handled, operator, admin):
    link = slack.link(operator.record)
    unlink = f"/account/slack/{link.pk}/unlink/"
    assert "U0ALICE" in operator.pages.get("/account/slack/").text
    assert "U0ALICE" not in admin.pages.get("/account/slack/").text
    assert admin.pages.post(unlink).status_code == 404

    assert "No Slack user is linked" in operator.pages.post(unlink, follow=True).text

    assert Event.objects.filter(type="slack.unlinked", user=operator.record).count() == 1
    assert ask_for_link(slack, message)
    assert handled == []


def test_a_deactivated_account_acts_as_nobody_and_its_slack_user_can_link_another(
    slack, message, handled, operator, admin
):
    slack.link(operator.record)
    User.objects.filter(pk=operator.record.pk).update(is_active=False)

    admin.pages.post(ask_for_link(slack, message))

    assert handled == []
    assert SlackLink.objects.get().user == admin.record
    assert Event.objects.get(type="slack.unlinked").user == operator.record


def test_a_link_in_another_workspace_does_not_count(slack, message, handled, operator):
    SlackLink.objects.create(team_id="T0OTHER", slack_user_id="U0ALICE", user=operator.record)

    assert ask_for_link(slack, message)
    assert handled == []


def test_the_page_shows_the_id_when_slack_gives_no_name(slack, message, operator):
    slack.fail("users.info", "missing_scope")

    assert "<strong>U0ALICE</strong>" in operator.pages.get(ask_for_link(slack, message)).text


def test_a_link_is_never_sent_by_response_url(slack, message):
    slack.channels.clear()

    slack.click(message, "Go")

    (reply,) = slack.take_ephemerals()
    assert "/invite" in reply.words
    assert "/slack/link/" not in reply.words


def test_a_link_is_never_in_an_acknowledgement(slack, message):
    payload = slack.build_click(message, "Go") | {"type": "view_submission", "view": {"id": "V1"}}
    del payload["channel"]

    body = slack.deliver(payload).body

    assert body["response_action"] == "update"
    assert "isn’t linked" in str(body)
    assert not SlackLinkOffer.objects.exists()


@pytest.mark.parametrize("is_linked", [True, False])
def test_a_button_that_opens_a_url_needs_no_link_and_does_nothing(slack, message, handled, operator, is_linked):
    if is_linked:
        slack.link(operator.record)

    assert slack.click(message, "Open").status == 200
    assert handled == []


def test_the_page_says_when_the_slack_user_is_from_another_workspace(slack, message, operator):
    payload = slack.build_click(message, "Go")
    payload["user"]["team_id"] = "T0PARTNER"
    slack.deliver(payload)

    assert "Alice (from another workspace)" in operator.pages.get(take_link(slack)).text
