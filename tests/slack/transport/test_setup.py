import json
from urllib.parse import parse_qs, urlsplit

import pytest

from escalations.models import Event
from escalations.models.oncall import Message
from escalations.models.slack import SlackApp
from tests.support.callers import html
from tests.support.slack.web_api import WebApi

PAGE = "/settings/default/slack/"
BOT = WebApi.BOT_TOKEN
APP = WebApi.APP_TOKEN
SECRET = WebApi.SIGNING_SECRET


@pytest.fixture
def save(slack, admin):
    slack.listen()
    return lambda transport="socket", **values: admin.pages.post(f"{PAGE}?transport={transport}", values, follow=True)


def read_manifest(admin, query=""):
    page = html(admin.pages.get(PAGE + query))
    manifest = json.loads(page.css_first("#manifest").text())
    link = page.css_first("a[href^='https://api.slack.com/apps']").attributes["href"]
    assert json.loads(parse_qs(urlsplit(link).query)["manifest_json"][0]) == manifest
    return manifest["settings"]


def test_the_manifest_is_ready_for_either_transport(admin, settings):
    assert "needs a public https" in admin.pages.get(f"{PAGE}?transport=http").text
    settings.BASE_URL_IS_SET = True
    settings.BASE_URL = "https://agency.example.com"

    socket = read_manifest(admin)
    http = read_manifest(admin, "?transport=http")

    assert (socket["socket_mode_enabled"], socket["interactivity"]) == (True, {"is_enabled": True})
    assert not http["socket_mode_enabled"]
    assert http["interactivity"]["request_url"] == "https://agency.example.com/slack/interactions/"


def test_tokens_are_checked_saved_and_never_shown(save, slack):
    page = save(bot_token=f' SLACK_BOT_TOKEN="{BOT}"\n', app_token=f"Bearer {APP}")

    app = SlackApp.objects.get()
    assert (app.team_id, app.app_id, app.socket_mode) == (slack.TEAM, slack.APP, True)
    assert (app.bot_token, app.app_token) == (BOT, APP)
    event = Event.objects.get(type="slack.connected")
    assert not any(token in page.text + str(event.data) for token in (BOT, APP))
    assert "/invite @agency" in page.text


def test_changing_the_transport_keeps_the_bot_token_and_drops_the_other_secret(save):
    save(bot_token=BOT, app_token=APP)

    assert "No click has arrived yet" in save("http", signing_secret=SECRET).text

    app = SlackApp.objects.get()
    assert (app.socket_mode, app.bot_token, app.app_token, app.signing_secret) == (False, BOT, "", SECRET)


def test_a_wrong_secret_is_named_and_nothing_is_saved(save):
    for values, error in [
        ({"bot_token": APP, "app_token": BOT}, "That is an app-level token. This field takes a bot token"),
        ({"bot_token": BOT, "app_token": SECRET}, "That is a signing secret"),
        ({"bot_token": "xoxp-1-2", "app_token": APP}, "That is a user token"),
        ({"bot_token": "xoxb-1-2…", "app_token": APP}, "starts with xoxb-"),
        ({"bot_token": BOT[:-1], "app_token": APP}, "The token is wrong"),
        ({"bot_token": BOT, "app_token": APP[:-1]}, "The token is wrong"),
        ({"bot_token": BOT, "app_token": "xapp-1-A0OTHER-1-a"}, "is for the app A0OTHER"),
        ({"bot_token": BOT}, "required"),
        ({"transport": "http", "bot_token": BOT, "signing_secret": SECRET[1:]}, "32 hexadecimal digits"),
    ]:
        response = save(**values)
        assert response.status_code == 422
        assert error in " ".join(each.text() for each in html(response).css(".errorlist")), values
        assert values["bot_token"] not in response.text
    assert not SlackApp.objects.exists()


def test_the_saved_tokens_stay_when_slack_cannot_check_new_ones(save, slack, app):
    slack.failing = (503, "Down", {})

    assert "couldn’t be checked" in save("http", bot_token="xoxb-new").text
    assert SlackApp.objects.get().bot_token == BOT


def test_the_status_over_http_says_when_a_click_last_arrived(slack, message, admin):
    slack.click(message, "Open")

    assert "A click last arrived" in admin.pages.get(PAGE).text


def test_tokens_from_another_secret_key_are_asked_for_again(save, app, admin):
    SlackApp.objects.update(bot_token="", signing_secret="")

    assert "another secret key" in admin.pages.get(PAGE).text
    assert save("http").status_code == 422


def test_disconnecting_deletes_the_tokens_and_refuses_clicks(slack, message, admin):
    admin.pages.post(f"{PAGE}disconnect/")

    assert not SlackApp.objects.exists()
    assert Event.objects.filter(type="slack.disconnected").count() == 1
    assert slack.click(message, "Go").status == 401


def test_the_page_adds_a_channel_and_sends_it_a_test(slack, app, admin):
    assert admin.pages.post(f"{PAGE}channels/", {"target": "#on call"}).status_code == 422

    admin.pages.post(f"{PAGE}channels/", {"target": f"https://acme.slack.com/archives/{slack.CHANNEL}", "name": "Ops"})

    message = Message.objects.get()
    assert (message.purpose, message.channel.kind, message.channel.target) == ("test", "slack-app", slack.CHANNEL)
    assert "Ops" in html(admin.pages.get(PAGE)).css_first("#channels").text()
    assert "pages can’t reach" in admin.pages.post(f"{PAGE}disconnect/", follow=True).text
