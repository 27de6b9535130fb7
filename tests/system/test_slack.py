"""A real server and the Slack stand-in, from the setup page to the agent's decision."""

import re
import signal
from contextlib import ExitStack, contextmanager

import httpx
import pytest

from tests.support.servers import SESSION_PREFIX, eventually
from tests.system.test_overload import send_login

SETTINGS = "/settings/default/slack/"


@pytest.fixture
def make_server(installations, seeded, slack):
    def make(**env):
        server = installations.make(seeded, {"AGENCY_SLACK_API_URL": slack.url, "AGENCY_OUTBOUND_ALLOW": "127.0.0.1"})
        server.env |= env
        slack.server_url = server.url
        return server

    return make


@contextmanager
def pages_of(server, name):
    with httpx.Client(base_url=server.url, cookies={"sessionid": SESSION_PREFIX + name}, trust_env=False) as client:
        client.headers["X-CSRFToken"] = client.get("/account/").cookies["csrftoken"]
        yield client


def connect(server, slack, transport):
    secrets = {"bot_token": slack.BOT_TOKEN, "app_token": slack.APP_TOKEN, "signing_secret": slack.SIGNING_SECRET}
    with pages_of(server, "admin") as admin:
        assert admin.post(f"{SETTINGS}?transport={transport}", data=secrets).is_redirect
        assert admin.post(f"{SETTINGS}channels/", data={"target": slack.CHANNEL}).is_redirect
        if transport == "socket":
            eventually(lambda: "Connected to" in admin.get(SETTINGS).text)


@pytest.mark.parametrize("transport", ["socket", "http"])
def test_a_linked_person_decides_once_and_the_agent_gets_the_decision(make_server, slack, transport):
    sockets = slack.listen() if transport == "socket" else None
    server = make_server().start()
    connect(server, slack, transport)
    escalation = server.agent.escalate()
    message = eventually(lambda: next((each for each in slack.messages if "Claim" in each.buttons), None))
    assert any("A test from Agency" in each.words for each in slack.messages)
    slack.click(message, "Claim")
    link = re.search(r"<(http[^|]+)\|", slack.take_ephemerals()[0].words)[1]
    with pages_of(server, "operator") as operator:
        assert operator.post(link).is_redirect
    slack.click(message, "abort")
    if sockets:
        sockets.drop()
        eventually(lambda: sockets.opened == 2)

    delivery = slack.submit(slack.view, {"message": "Stop here"})
    server.stop()  # It is killed, so what it acknowledged must be on disk.
    server.start()
    if sockets:
        server.python("from escalations.models.slack import SlackApp; SlackApp.objects.update(leased_until=None)")
        eventually(lambda: sockets.opened == 3)
    repeat = slack.deliver(delivery.payload)

    assert (delivery.status, repeat.status, repeat.body) == (200, 200, None)
    decision = server.agent.poll(escalation)["decision"]
    assert (decision["action"], decision["message"]) == ("abort", "Stop here")
    assert server.operator.get("/events", type="escalation.decided").text.count('"slack"') == 1
    assert not any(secret in server.log for secret in ("xoxb-", "xapp-", slack.SIGNING_SECRET, "ticket", link))


def test_workers_beside_a_broker_share_one_connection_and_close_it_when_stopped(make_server, slack):
    sockets = slack.listen()
    server = make_server(AGENCY_BROKER_URL="memory://").start("--workers", "2")
    connect(server, slack, "socket")
    assert sockets.send({"type": "app_mention"}, type="events_api")

    server.stop(signal.SIGTERM)

    eventually(lambda: not sockets.connections)
    assert server.logged(level="error") == []
    lease = server.python("from escalations.models.slack import SlackApp; print(SlackApp.objects.get().lease)")
    assert lease == "None\n"


def test_a_click_does_not_wait_behind_logins_and_may_be_large(make_server, slack):
    server = make_server().start()
    connect(server, slack, "http")
    payload = {"type": "view_closed", "api_app_id": slack.APP, "team": {"id": slack.TEAM}, "user": {"id": "U0ALICE"}}

    assert slack.deliver(payload | {"view": "台" * 100_000}).status == 200
    assert slack.deliver(payload | {"view": "台" * 300_000}).status == 413
    with ExitStack() as stack:
        for _ in range(30):  # More than may wait.
            send_login(stack, server, "127.0.0.1")
        assert slack.deliver(payload).status == 200
