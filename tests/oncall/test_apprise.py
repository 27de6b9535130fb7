"""Apprise's real plugins, with their endpoints replaced by a mock server."""

import importlib

import pytest

from escalations.lib.outbound.errors import DeliveryError
from escalations.models.oncall import Message
from escalations.oncall.message_types import Purpose
from escalations.oncall.senders import SENDERS
from tests.oncall.mock_servers import MockHttpServer
from tests.oncall.sample_message import LINK, send

SPLUNK = "splunk://route@apikey"
PURPOSES = [Purpose.PAGE, Purpose.DIGEST, Purpose.PERSONAL, Purpose.TEST]


@pytest.fixture
def service(receiver, names, monkeypatch):
    SENDERS["apprise"].clean(SPLUNK)  # Apprise loads its plugins on first use.
    for name in ("opsgenie", "jira", "pagerduty"):
        endpoints = getattr(importlib.import_module(f"apprise.plugins.{name}"), f"{name.upper()}_API_LOOKUP")
        monkeypatch.setitem(endpoints, "us", receiver.url)
    monkeypatch.setattr("apprise.plugins.splunk.NotifySplunk.notify_url", receiver.url)
    receiver.accepted = (200, '{"requestId": "request-1"}', {})
    return receiver


@pytest.mark.parametrize("purpose", PURPOSES)
@pytest.mark.parametrize("target", ["opsgenie://apikey", "jira://apikey"])
def test_every_message_opens_an_alert_in_opsgenie_and_jira(service, target, purpose):
    send("apprise", target, purpose=purpose)
    assert LINK in service.take()["description"]
    assert service.requests[0].path == service.path


@pytest.mark.parametrize("purpose", PURPOSES)
def test_only_a_personal_message_is_less_than_critical_in_splunk_and_pagerduty(service, purpose):
    level = "warning" if purpose == Purpose.PERSONAL else "critical"
    send("apprise", SPLUNK, purpose=purpose)
    assert service.take()["message_type"] == level.upper()
    send("apprise", "pagerduty://integration@apikey", purpose=purpose)
    event = service.take()
    assert (event["event_action"], event["payload"]["severity"]) == ("trigger", level)


def test_each_page_is_its_own_splunk_incident_unless_the_url_names_one(clock, agent, add_channel, service):
    add_channel("apprise", SPLUNK)
    agent.escalate()
    agent.escalate(error="The disk is full")
    clock.passes()
    assert len({alert["entity_id"] for alert in service.take_all()}) == 2
    send("apprise", f"{SPLUNK}/ledger")
    assert service.take()["entity_id"] == "ledger"


@pytest.mark.parametrize("target", ["opsgenie://apikey?action=note", "jira://apikey?:failure=close"])
def test_a_page_for_which_apprise_makes_no_request_is_logged_as_failed(
    clock, agent, admin, add_channel, service, target
):
    channel = add_channel("apprise", target)
    agent.escalate()
    clock.passes()
    assert Message.objects.get().state == Message.State.FAILED
    assert "made no request" in admin.page(channel.get_absolute_url()).css_first("#delivery-log").text()
    assert service.requests == []


def test_a_failure_counts_even_if_the_url_calls_the_service_optional(service):
    service.failing = (500, "", {})
    with pytest.raises(DeliveryError, match="500"):
        send("apprise", "opsgenie://apikey?optional=yes")


@pytest.mark.parametrize(
    ("status", "option", "state"), [(302, "", "pending"), (302, "?redirect=yes", "sent"), (307, "", "sent")]
)
def test_a_redirect_that_drops_the_page_is_a_failure(clock, agent, add_channel, receiver, status, option, state):
    with MockHttpServer() as login:
        receiver.failing = (status, "", {"Location": login.url})
        add_channel("apprise", f"json://127.0.0.1:{receiver.port}/hook{option}")
        agent.escalate()
        clock.passes()
        assert len(login.take_all()) == (status == 307)
    message = Message.objects.get()
    assert (message.state, "drops the message" in message.error) == (state, state == "pending")
