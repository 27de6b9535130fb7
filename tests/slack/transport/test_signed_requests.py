import hmac
import json
import time
from urllib.parse import urlencode

import pytest
from django.test import Client

from escalations.lib.outbound.errors import DeliveryError
from escalations.models.slack import SlackApp
from escalations.slack import interactions


@pytest.fixture
def click(slack, message, operator):
    slack.link(operator.record)
    return slack.build_click(message, "Go")


def encode(payload):
    return urlencode({"payload": json.dumps(payload)})


def test_a_signed_click_is_handled_and_its_answer_is_the_acknowledgement(slack, click, handled, app, operator):
    delivery = slack.deliver(click | {"note": "台帳 & a+b=100%"})

    assert (delivery.status, delivery.body) == (200, {"response_action": "clear"})
    assert handled == [({app.queue_id}, operator.record)]


def test_a_request_without_a_fresh_signature_of_its_own_body_is_refused(slack, click, handled):
    body = encode(click)
    good = slack.sign(body)
    for headers in (
        {},
        slack.sign(body, secret="0" * 32),
        slack.sign(body + "&"),
        slack.sign(body, at=time.time() - 310),
        slack.sign(body, at=time.time() + 310),
        good | {"X-Slack-Request-Timestamp": "9" * 5000},
        good | {"X-Slack-Request-Timestamp": "²"},
        good | {"X-Slack-Signature": "v0=é"},
    ):
        assert slack.post(body, headers).status_code == 401, headers
    assert handled == []
    assert SlackApp.objects.get().last_click_at is None

    assert slack.post(body, slack.sign(body, at=time.time() - 280)).status_code == 200


@pytest.mark.parametrize("changes", [{"signing_secret": ""}, {"socket_mode": True, "signing_secret": ""}])
def test_an_empty_signing_secret_signs_nothing(slack, click, changes):
    SlackApp.objects.update(**changes)
    timestamp = str(int(time.time()))
    digest = hmac.new(b"", f"v0:{timestamp}:{encode(click)}".encode(), "sha256").hexdigest()
    headers = {"X-Slack-Request-Timestamp": timestamp, "X-Slack-Signature": f"v0={digest}"}

    assert slack.post(encode(click), headers).status_code == 401


def test_a_payload_from_another_workspace_or_app_is_refused(slack, click, handled):
    for change in ({"team": {"id": "T0OTHER"}}, {"team": None}, {"api_app_id": "A0OTHER"}, {"user": {"id": "U\0"}}):
        assert slack.deliver(click | change).status == 403, change
    assert handled == []


def test_a_body_that_is_no_payload_is_refused(slack, app):
    for body in ("", "payload=%7B", "payload=%5B%5D"):
        assert slack.post(body, slack.sign(body)).status_code == 400
    assert Client().post("/slack/interactions/", {"payload": "{}"}).status_code == 400


def test_slacks_certificate_check_is_answered(slack, db):
    assert slack.post("ssl_check=1&token=abc", {}).status_code == 200


def test_another_type_of_payload_is_acknowledged_and_ignored(slack, click, handled):
    assert slack.deliver(click | {"type": "view_closed"}).status == 200
    assert handled == []


def test_a_payload_may_act_only_on_the_queues_whose_secret_signed_it(slack, click, handled, app, other_queue):
    other = slack.install(other_queue)
    slack.deliver(click)
    other.signing_secret = "0" * 32
    other.save()
    slack.deliver(click)
    slack.post(encode(click), slack.sign(encode(click), secret=other.signing_secret))

    assert [queues for queues, _ in handled] == [{app.queue_id, other_queue.pk}, {app.queue_id}, {other_queue.pk}]


def test_a_click_is_acknowledged_even_if_slack_refuses_the_answer(slack, click, monkeypatch, caplog):
    def handle(*_):
        raise DeliveryError("Slack is down.")

    monkeypatch.setattr(interactions, "handle", handle)

    assert slack.deliver(click).status == 200
    assert "Slack is down." in caplog.text
