"""The keepers' threads run in this process, with slack_sdk's client on a real WebSocket."""

import threading
from datetime import timedelta
from ipaddress import ip_address
from uuid import uuid4

import pytest
from django.db import OperationalError

from agency_site import environment
from escalations import clock
from escalations.lib.outbound import guard
from escalations.models.slack import SlackApp
from escalations.slack import interactions
from escalations.slack.socket_mode import keepers
from tests.oncall.mock_proxy import MockProxy
from tests.support.callers import html
from tests.support.certificates import Authority
from tests.support.servers import eventually
from tests.support.slack.sockets import SocketServer

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def sockets(slack):
    return slack.listen()


@pytest.fixture
def app(slack, queue):
    return slack.install(queue, socket_mode=True)


@pytest.fixture
def start(slack, app, monkeypatch):
    """Start what one server process runs, and return a function that stops it."""
    monkeypatch.setattr(keepers, "POLL_SECONDS", 0.05)
    monkeypatch.setattr(keepers, "FIRST_RETRY_SECONDS", 0.01)
    stops = []

    def start():
        stopping = threading.Event()
        thread = keepers.start(stopping)
        stops.append(lambda: (stopping.set(), thread.join()))
        return stops[-1]

    yield start
    for stop in stops:
        stop()


@pytest.fixture
def click(slack, message, operator):
    slack.link(operator.record)
    return slack.build_click(message, "Go")


def wait_for(sockets, *, opened, open=1):
    eventually(lambda: (sockets.opened, len(sockets.connections)) == (opened, open))


def wait_for_status(admin, words):
    eventually(lambda: words in html(admin.pages.get("/settings/default/slack/")).css_first("#status").text())


def test_a_click_is_acknowledged_with_its_answer(slack, sockets, start, click, handled, app, operator, admin):
    wait_for_status(admin, "Connecting")
    start()
    wait_for_status(admin, "Connected to Acme")

    delivery = slack.deliver(click | {"large": "台" * 200_000})

    assert delivery.body == {"response_action": "clear"}
    assert handled == [({app.queue_id}, operator.record)]


def test_it_reconnects_when_asked_and_when_dropped(slack, sockets, start, click, handled):
    start()
    wait_for(sockets, opened=1)
    first = sockets.connections[0]

    sockets.ask_to_disconnect("refresh_requested")
    wait_for(sockets, opened=2, open=2)
    assert sockets.send(click, connection=first)
    first.close()
    wait_for(sockets, opened=2)
    assert sockets.send(click)

    sockets.drop()
    wait_for(sockets, opened=3)
    assert sockets.send(click)

    sockets.connections[0].close()
    wait_for(sockets, opened=4)
    assert sockets.send(click)
    assert len(handled) == 4


def test_processes_and_queues_share_one_connection_and_another_process_takes_over(
    slack, sockets, start, click, handled, app, other_queue, admin
):
    slack.install(other_queue, socket_mode=True)
    stop = start()
    wait_for_status(admin, "Connected")
    for _ in range(3):
        start()
    slack.deliver(click)
    assert sockets.opened == 1

    stop()

    wait_for(sockets, opened=2)
    slack.deliver(click)
    assert [queues for queues, _ in handled] == [{app.queue_id, other_queue.pk}] * 2


@pytest.mark.parametrize("ends_in", [timedelta(seconds=-1), timedelta(hours=1)])
def test_the_lease_of_a_killed_process_or_an_earlier_clock_is_not_believed(sockets, start, admin, ends_in):
    SlackApp.objects.update(lease=uuid4(), leased_until=clock.now() + ends_in, connected=True)
    wait_for_status(admin, "Connecting")

    start()

    wait_for(sockets, opened=1)


def test_a_revoked_token_is_shown_and_new_settings_apply_at_once(slack, sockets, start, admin, caplog):
    slack.tokens.remove(slack.APP_TOKEN)
    start()
    wait_for_status(admin, "invalid_auth")

    new_token = f"xapp-1-{slack.APP}-4444-new"
    slack.tokens.add(new_token)
    admin.pages.post("/settings/default/slack/", {"app_token": new_token})
    wait_for_status(admin, "Connected")

    admin.pages.post("/settings/default/slack/disconnect/")
    wait_for(sockets, opened=1, open=0)
    assert "invalid_auth" in caplog.text
    assert not any(secret in caplog.text for secret in ("xapp-", "xoxb-", "ticket"))


def test_it_waits_as_long_as_slack_asks(slack, sockets, start, admin):
    slack.fail("apps.connections.open", "ratelimited", retry_after=600)
    stop = start()

    wait_for_status(admin, "ratelimited")
    stop()

    assert [method for method, _ in slack.calls] == ["apps.connections.open"]


def test_the_page_says_when_socket_mode_was_switched_off(slack, sockets, start, admin, monkeypatch):
    monkeypatch.setattr(keepers, "FIRST_RETRY_SECONDS", 600)
    start()
    wait_for(sockets, opened=1)

    sockets.ask_to_disconnect("link_disabled")

    wait_for_status(admin, "switched off")


def test_stopping_acknowledges_a_click_in_progress(sockets, start, click, monkeypatch):
    stop = start()
    stopper = threading.Thread(target=stop)

    def handle(*_):
        stopper.start()
        eventually(lambda: SlackApp.objects.get().lease is None)

    monkeypatch.setattr(interactions, "handle", handle)
    wait_for(sockets, opened=1)

    assert sockets.send(click)
    stopper.join()
    wait_for(sockets, opened=1, open=0)


def test_a_click_that_fails_is_not_acknowledged(sockets, start, click, monkeypatch, caplog):
    def handle(*_):
        raise OperationalError("disk full")

    monkeypatch.setattr(interactions, "handle", handle)
    start()
    wait_for(sockets, opened=1)

    assert sockets.send(click, seconds=0.3) is None
    eventually(lambda: "disk full" in caplog.text)


def test_other_envelopes_are_acknowledged_and_ignored(sockets, start, click, handled):
    start()
    wait_for(sockets, opened=1)

    assert sockets.send({"event": {}}, type="events_api")
    assert sockets.send(click | {"team": {"id": "T0OTHER"}})
    assert handled == []


def test_the_guard_refuses_a_websocket_at_a_private_address(slack, start, admin):
    slack.sockets = SocketServer(slack.APP, slack.errors, host="127.0.0.2")
    start()

    wait_for_status(admin, "127.0.0.2 is a private address")
    assert slack.sockets.opened == 0


# After a proxy's refusal, slack_sdk leaves its socket to the garbage collector.
@pytest.mark.filterwarnings("ignore:unclosed <socket:ResourceWarning")
def test_only_agencys_own_proxy_is_used(slack, start, click, handled, admin, settings, monkeypatch, tmp_path, caplog):
    authority = Authority(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.ca_file))
    monkeypatch.setattr(guard, "resolve", lambda host: [] if host == "hooks.test" else [ip_address(host)])
    sockets = slack.listen(authority.server_context())
    with MockProxy() as proxy, MockProxy() as other:
        monkeypatch.setenv("HTTPS_PROXY", other.url)
        monkeypatch.setenv("AGENCY_OUTBOUND_PROXY", proxy.url)
        settings.OUTBOUND_PROXY = environment.outbound_proxy()
        stop = start()
        wait_for_status(admin, "connect status code: 403")
        assert "agency:" not in SlackApp.objects.get().problem + caplog.text

        proxy.routes["hooks.test:443"] = sockets
        wait_for(sockets, opened=1)
        assert slack.deliver(click).body == {"response_action": "clear"}
        stop()

    assert set(proxy.seen) == {("CONNECT", "hooks.test:443")}
    assert other.seen == []
