import socket
from datetime import UTC, datetime

import pytest

from escalations.lib.outbound import http
from escalations.models import Actor
from escalations.oncall.actions import channels
from tests.oncall.helpers import PagingClock
from tests.oncall.mock_servers import MailServer, MockHttpServer, MockPagerDuty, MockSlack, MockWebhook
from tests.support.certificates import Authority


@pytest.fixture(autouse=True)
def loopback_only(settings):
    settings.OUTBOUND_ALLOW = ["127.0.0.1"]
    settings.BASE_URL = "https://agency.example.com"
    settings.PAGERDUTY_URL = ""  # Set only by the mock, so that no test can reach the real service.


@pytest.fixture
def names(monkeypatch):
    """A mock resolver, so that no real host can be reached. Add to it to give a name its addresses."""
    known = {address: [address] for address in ("127.0.0.1", "127.0.0.2")}

    def getaddrinfo(host, port, *args, **kwargs):
        if host not in known:
            raise socket.gaierror("Name or service not known")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, port or 0)) for address in known[host]]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    monkeypatch.setenv("no_proxy", "*")
    return known


@pytest.fixture
def authority(tmp_path):
    """A private certificate authority, which nothing trusts yet."""
    http._tls.cache_clear()
    yield Authority(tmp_path)
    http._tls.cache_clear()


@pytest.fixture
def receiver():
    with MockHttpServer() as mock:
        yield mock


@pytest.fixture
def webhook():
    with MockWebhook() as mock:
        yield mock


@pytest.fixture
def slack():
    with MockSlack() as mock:
        yield mock


@pytest.fixture
def pagerduty(loopback_only, settings):
    with MockPagerDuty() as mock:
        settings.PAGERDUTY_URL = mock.url
        yield mock


@pytest.fixture
def smtp(settings):
    with MailServer() as server:
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST = "127.0.0.1"
        settings.EMAIL_PORT = server.port
        settings.EMAIL_CONFIGURED = True
        yield server


@pytest.fixture
def clock(time_machine, transactional_db):
    """A frozen clock that runs the worker. Rows are committed, because senders run in their own threads."""
    time_machine.move_to(datetime(2027, 1, 13, 3, tzinfo=UTC), tick=False)
    return PagingClock(time_machine)


@pytest.fixture
def add_channel(clock, queue):
    return lambda kind, target, owner=queue, **options: channels.add_channel(
        owner, kind, target, Actor.command(), **options
    )


@pytest.fixture
def hook(webhook, add_channel):
    """A webhook channel of the queue."""
    webhook.channel = add_channel("webhook", webhook.url)
    webhook.secret = webhook.channel.secret
    return webhook


@pytest.fixture
def pager(pagerduty, add_channel):
    """A PagerDuty channel of the queue."""
    pagerduty.channel = add_channel("pagerduty", pagerduty.key)
    return pagerduty


@pytest.fixture
def make_responder(make_member, add_channel, smtp):
    """An operator who is reached by email."""

    def make(name):
        member = make_member(name)
        add_channel("email", f"{name}@example.com", member.record)
        return member

    return make
