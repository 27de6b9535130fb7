"""Slack's three seconds, on the stand-in's clock."""

import pytest

from escalations.lib.outbound import http
from escalations.lib.outbound.errors import DeliveryError
from escalations.slack import interactions
from escalations.slack.interactions.decisions import CHECK_SECONDS
from tests.slack.deciding.helpers import ALICE, told
from tests.support.slack.web_api import DEADLINE_SECONDS


def test_a_slow_click_misses_its_trigger_and_its_acknowledgement(page, slack, monkeypatch):
    _, message = page()
    handle = interactions.handle

    def handle_slowly(*arguments):
        slack.waited += DEADLINE_SECONDS
        return handle(*arguments)

    monkeypatch.setattr(interactions, "handle", handle_slowly)
    slack.click(message, "Abort")
    assert "expired_trigger_id" in told(slack)
    assert "acknowledged after" in slack.errors.pop()


@pytest.mark.parametrize("user", [ALICE, "U0UNLINKED"])
def test_a_click_is_acknowledged_in_time_although_slack_hangs(page, slack, monkeypatch, user):
    _, message = page()
    timeouts = []

    def hang(*_, seconds=None, **__):
        timeouts.append(seconds or http.TOTAL_SECONDS)
        raise DeliveryError("It didn't answer in time.")

    monkeypatch.setattr(http, "post", hang)
    assert slack.click(message, "Abort", user).status == 200
    assert 0 < sum(timeouts) <= DEADLINE_SECONDS - 0.5


def test_a_schema_check_leaves_time_to_acknowledge():
    assert CHECK_SECONDS <= DEADLINE_SECONDS - 1
