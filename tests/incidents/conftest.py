import pytest

from escalations import clock
from escalations.models.oncall import Channel, Message


@pytest.fixture
def later(time_machine):
    """The clock stands still, but for this."""
    time_machine.move_to(clock.now(), tick=False)
    return time_machine.shift


@pytest.fixture
def told(operator):
    """The messages that wait for the operator's contact channel. Nothing sends them here."""
    channel = Channel.objects.create(user=operator.record, kind="email", name="Mail", target="operator@example.com")
    return lambda: [str(message.content) for message in Message.objects.filter(channel=channel, purpose="personal")]
