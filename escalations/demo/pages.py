"""The pages of the past. Their channels have no address and are gone before the demo serves, so nothing is sent."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from escalations import clock
from escalations.actions import events
from escalations.actions.oncall import planning
from escalations.models import Actor, Escalation, Severity, User
from escalations.models.oncall import Channel, Message
from escalations.oncall.content import Purpose


@contextmanager
def reachable(people: Iterable[User]) -> Iterator[None]:
    channels = [Channel.objects.create(user=person, kind="email", name="Email").pk for person in people]
    yield
    Channel.objects.filter(pk__in=channels).update(state=Channel.State.REMOVED)


def page_about(escalation: Escalation) -> None:
    """Follows the demo's policy, and writes each message down as delivered."""
    if escalation.severity < Severity.HIGH:
        return
    planning.plan(escalation.queue_id)
    owed = Message.objects.filter(state=Message.State.PENDING)
    for message in owed.filter(purpose=Purpose.PAGE).select_related("escalation", "channel__user"):
        told = {"channel": message.channel.public_name, "person": str(message.channel.user)}
        events.record("escalation.paged", Actor.system(), message.escalation, **told)
    owed.update(state=Message.State.SENT, content=None, tries=1, tried_at=clock.now())
