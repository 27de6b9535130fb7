"""A stand-in for Slack on loopback. It enforces the documented limits, and fails a test that breaks one."""

import pytest
from django.test import Client


@pytest.fixture
def slack(settings):
    from tests.support.slack.workspace import Slack  # Only tests that use it import slack_sdk.

    Client().get("/slack/interactions/")  # A server imports its views as it starts, not within a click's deadline.
    with Slack() as stand_in:
        settings.SLACK_API_URL = stand_in.url
        settings.OUTBOUND_ALLOW = [*settings.OUTBOUND_ALLOW, "127.0.0.1"]
        yield stand_in
