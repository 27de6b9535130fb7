from datetime import UTC, datetime

import pytest
from django.db import connection

from escalations.models import Actor
from escalations.oncall.actions import delivery
from escalations.oncall.actions.channels import add_channel
from tests.slack.deciding.helpers import ALICE, BOB, Worker


def _send_here(message, lease):
    message.channel.sender.send(delivery._outgoing(message))


@pytest.fixture(autouse=True)
def worker(time_machine, db, settings, monkeypatch):
    """A frozen clock that runs the duties. Senders have their own threads only in a test that commits its rows."""
    if connection.in_atomic_block:
        monkeypatch.setattr(connection, "close", lambda: None)
        monkeypatch.setattr("tests.oncall.helpers._BlockingThread.start", lambda thread: thread.run())
        monkeypatch.setattr(delivery, "_send_while_renewing", _send_here)
    settings.BASE_URL = "https://agency.example.com"
    time_machine.move_to(datetime(2027, 1, 13, 3, tzinfo=UTC), tick=False)
    return Worker(time_machine)


@pytest.fixture
def app(worker, slack, queue):
    return slack.install(queue)


@pytest.fixture
def channel(app, slack, queue):
    return add_channel(queue, "slack-app", slack.CHANNEL, Actor.command())


@pytest.fixture
def alice(worker, slack, make_member):
    member = make_member("alice")
    slack.link(member.record, ALICE)
    return member


@pytest.fixture
def bob(worker, slack, make_member):
    member = make_member("bob")
    slack.link(member.record, BOB)
    return member


@pytest.fixture
def page(channel, alice, agent, slack, worker):
    """Escalate, and return the escalation and its message."""

    def page(**report):
        escalation = agent.escalate(**report)
        worker.runs()
        return escalation, slack.messages[-1]

    return page
