import pytest

from agency_site import environment
from escalations.lib.outbound.errors import DeliveryError, Rejected
from tests.oncall.mock_servers import MailServer
from tests.oncall.sample_message import LINK, send

LOGIN = ":".join(MailServer.login)
ENCODED_LOGIN = "agency%40example.com:p%2Fss%23w%3Fr%5Bd"

# aiosmtpd sets a deprecated attribute of its own on each login.
pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data is deprecated")


@pytest.fixture
def configure(settings, monkeypatch, authority):
    """Apply the URL, but connect to the test's own server, whichever port the URL names."""
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.ca_file))

    def apply(url, server):
        monkeypatch.setenv("AGENCY_EMAIL_URL", url)
        for name, value in (environment.email() | {"EMAIL_PORT": server.port, "EMAIL_CONFIGURED": True}).items():
            setattr(settings, name, value)

    return apply


@pytest.mark.parametrize(
    ("answer", "failure"),
    [
        ("550 5.1.1 <team@example.com>: Recipient address rejected: User unknown", Rejected),
        ("550-5.1.1 No such account.\r\n550 5.1.1 Check the address.", Rejected),
        ("553 5.1.3 Bad recipient address syntax", Rejected),
        ("556 5.1.10 The domain accepts no mail", Rejected),
        ("550 5.1.0 <agency@localhost>: Sender address rejected: User unknown", DeliveryError),
        ("550 5.1.8 <agency@localhost>: Sender address rejected: Domain not found", DeliveryError),
        ("504 5.5.2 <agency>: Helo command rejected: need fully-qualified hostname", DeliveryError),
        ("554 5.7.1 <unknown[10.5.1.1]>: Client host rejected: Access denied", DeliveryError),
        ("554 5.7.1 <team@example.com>: Relay access denied", DeliveryError),
        ("552 5.2.2 Mailbox full", DeliveryError),
        ("550 relay not permitted", DeliveryError),
        ("450 4.1.1 <team@example.com>: Recipient address rejected: unverified address", DeliveryError),
    ],
)
def test_a_refusal_is_permanent_only_if_it_is_about_the_recipients_address(smtp, answer, failure):
    smtp.failing = answer
    with pytest.raises(DeliveryError, match=f"answered {answer[:3]}") as caught:
        send("email", "team@example.com")
    assert type(caught.value) is failure


def test_a_page_arrives_once_the_mail_server_lets_agency_relay(clock, agent, add_channel, smtp):
    add_channel("email", "team@example.com")
    smtp.failing = "554 5.7.1 <team@example.com>: Relay access denied"
    agent.escalate()
    clock.passes()
    smtp.failing = None
    clock.passes(seconds=5)
    assert smtp.take_recipients() == ["team"]


@pytest.mark.parametrize(
    ("url", "tls"),
    [
        (f"smtps://{ENCODED_LOGIN}@127.0.0.1:465", "implicit_tls"),
        (f"smtp+ssl://{ENCODED_LOGIN}@127.0.0.1:2465", "implicit_tls"),
        (f"smtps://{ENCODED_LOGIN}@127.0.0.1:587", "starttls"),
        (f"smtps://{ENCODED_LOGIN}@127.0.0.1:2525", "starttls"),
        (f"smtps://{ENCODED_LOGIN}@127.0.0.1", "starttls"),
        (f"smtp+tls://{ENCODED_LOGIN}@127.0.0.1:465", "starttls"),
        (f"smtp+tls://{LOGIN}@127.0.0.1:587", "starttls"),
    ],
)
def test_mail_is_sent_with_tls_and_a_login(configure, authority, url, tls):
    with MailServer(**{tls: authority.server_context()}) as server:
        configure(url, server)
        send("email", "team@example.com")
        assert LINK in server.take().get_content()


@pytest.mark.parametrize(("password", "reason"), [("wrong", "answered 535"), ("pässword", "must be ASCII")])
def test_a_failed_login_is_explained_and_retried(configure, authority, password, reason):
    with MailServer(starttls=authority.server_context()) as server:
        configure(f"smtp+tls://agency:{password}@127.0.0.1", server)
        with pytest.raises(DeliveryError, match=reason) as caught:
            send("email", "team@example.com")
    assert type(caught.value) is DeliveryError


@pytest.mark.parametrize(("scheme", "tls"), [("smtp+tls", "starttls"), ("smtp+ssl", "implicit_tls")])
def test_a_mail_server_with_an_untrusted_certificate_gets_nothing(configure, authority, monkeypatch, scheme, tls):
    monkeypatch.delenv("SSL_CERT_FILE")
    with MailServer(**{tls: authority.server_context()}) as server:
        configure(f"{scheme}://{ENCODED_LOGIN}@127.0.0.1", server)
        with pytest.raises(DeliveryError, match="CERTIFICATE_VERIFY_FAILED"):
            send("email", "team@example.com")
