import logging
from datetime import UTC, datetime, timedelta

import pytest

from escalations.lib.outbound import http
from escalations.lib.outbound.errors import DeliveryError, Gone, InvalidTarget, Rejected, parse_retry_after
from escalations.oncall.senders import SENDERS
from tests.oncall.sample_message import LINK, send

AWKWARD = ["&" * 5000, "<" + "😀" * 5000, " ", "a\r\nBcc: other@example.com\u2028\x85b", "=?utf-8?q?a=0Ab?="]


@pytest.mark.parametrize("items", [1, 10])
@pytest.mark.parametrize("summary", AWKWARD, ids=lambda text: ascii(text[:5]))
def test_any_summary_stays_within_each_services_limits(slack, pagerduty, smtp, summary, items):
    send("slack", slack.url, summary, items=items)
    send("pagerduty", pagerduty.key, summary, items=items)
    send("email", "team@example.com", summary, items=items)
    assert LINK in str(slack.take())
    assert pagerduty.take()["links"][0]["href"] == LINK
    mail = smtp.take()
    assert LINK in mail.get_content()
    assert "\n" not in mail["Subject"]
    assert mail["Bcc"] is None


@pytest.mark.parametrize(
    ("kind", "status", "failure"),
    [
        *(("slack", status, Rejected) for status in (400, 403, 404)),
        *((kind, 410, Gone) for kind in ("slack", "webhook")),
        *((kind, status, DeliveryError) for kind in ("slack", "webhook", "pagerduty") for status in (302, 429, 500)),
        ("webhook", 404, DeliveryError),
        ("pagerduty", 400, Rejected),
    ],
)
def test_each_service_has_its_own_permanent_errors(settings, receiver, kind, status, failure):
    settings.PAGERDUTY_URL = receiver.url
    receiver.failing = (status, "no", {})
    with pytest.raises(DeliveryError, match=f"HTTP {status}") as caught:
        send(kind, receiver.url, secret=SENDERS[kind].new_secret())
    assert type(caught.value) is failure


def test_a_receiver_that_never_answers_times_out(receiver, monkeypatch):
    monkeypatch.setattr(http, "TOTAL_SECONDS", 0.1)
    receiver.failing = (500, "", {})
    receiver.answering.clear()
    with pytest.raises(DeliveryError, match="didn't answer in time"):
        send("slack", receiver.url)


def test_a_password_in_the_url_is_sent_as_basic_authentication(receiver):
    send("slack", receiver.url.replace("//", "//user:p%40ss@"))
    assert receiver.take()
    assert receiver.requests[0].headers["authorization"] == "Basic dXNlcjpwQHNz"


def test_apprise_gets_the_link_and_no_live_mention(receiver, caplog, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    caplog.set_level(logging.INFO)
    send("apprise", receiver.url.replace("http", "json"), "@everyone <!channel>")
    message = receiver.take()["message"]
    assert LINK in message
    assert "@everyone" not in message
    assert "<!channel>" not in message
    assert "s3cr3t" not in caplog.text


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("30", 30), (" 1.5", 1.5), ("Thu, 01 Jan 2026 00:02:00 GMT", 120), ("9" * 400, 3600), ("soon", None), ("", None)],
)
def test_retry_after_is_seconds_or_a_date(header, seconds):
    assert parse_retry_after(header, datetime(2026, 1, 1, tzinfo=UTC)) == (seconds and timedelta(seconds=seconds))


@pytest.mark.parametrize(
    ("kind", "target"),
    [
        *(("webhook", url) for url in ("", "hooks.test", "ftp://hooks.test", "http://", "http://[", "http://a:99999")),
        *(("slack", url) for url in ("http://127.0.0.2/", "http://[::1]/", "http://a b/", "http://a.test/\0")),
        *(("email", text) for text in ("team", "a@example.com, b@example.com", "a@example.com\nBcc: b@example.com")),
        ("pagerduty", "https://events.test/"),
        *(("apprise", url) for url in ("nonsense", "nope://x", "syslog://", "json://a.test/?templ%61te=notes.txt")),
    ],
)
def test_a_target_that_cannot_work_is_rejected(kind, target):
    with pytest.raises(InvalidTarget):
        SENDERS[kind].clean(target)


@pytest.mark.parametrize("text", ["team@example.com", "mailto:team@example.com", "Team <team@example.com>"])
def test_an_email_address_is_accepted_in_the_forms_that_people_paste(text):
    assert SENDERS["email"].clean(text) == "team@example.com"
