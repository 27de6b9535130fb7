import pytest

from tests.oncall.standins import HttpStandIn, MailServer, PagerDutyStandIn, SlackStandIn, WebhookStandIn


@pytest.fixture(autouse=True)
def loopback_only(settings):
    settings.OUTBOUND_ALLOW = ["127.0.0.1"]
    settings.BASE_URL = "https://agency.example.com"
    settings.PAGERDUTY_URL = ""  # Until a test asks for the stand-in, so that none can reach the real service.


@pytest.fixture
def receiver():
    with HttpStandIn() as standin:
        yield standin


@pytest.fixture
def webhook():
    with WebhookStandIn() as standin:
        yield standin


@pytest.fixture
def slack():
    with SlackStandIn() as standin:
        yield standin


@pytest.fixture
def pagerduty(loopback_only, settings):
    with PagerDutyStandIn() as standin:
        settings.PAGERDUTY_URL = standin.url
        yield standin


@pytest.fixture
def smtp(settings):
    with MailServer() as server:
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT, settings.EMAIL_CONFIGURED = "127.0.0.1", server.port, True
        yield server
