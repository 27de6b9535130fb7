"""A stand-in for Slack on loopback. It enforces the documented limits, and fails a test that breaks one."""

import pytest
from django.test import Client

from escalations.lib.outbound import http


@pytest.fixture
def slack(settings, monkeypatch):
    from tests.support.slack.workspace import Slack  # Only tests that use it import slack_sdk.

    Client().get("/slack/interactions/")  # A server imports its views as it starts, not within a click's deadline.
    # A busy machine could trip a click's short timeouts. test_deadline.py checks that they fit the deadline.
    post = http.post
    monkeypatch.setattr(http, "post", lambda *arguments, seconds=None, **options: post(*arguments, **options))
    monkeypatch.setattr("escalations.slack.interactions.decisions.CHECK_SECONDS", 30)
    with Slack() as stand_in:
        settings.SLACK_API_URL = stand_in.url
        settings.OUTBOUND_ALLOW = [*settings.OUTBOUND_ALLOW, "127.0.0.1"]
        yield stand_in
