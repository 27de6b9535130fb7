"""Bundles the notices that wait for a channel into one message."""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from escalations import clock
from escalations.actions.oncall.outbox import MINUTE
from escalations.actions.oncall.planning import lock_queue
from escalations.models import Severity
from escalations.models.oncall import Channel, Message, Notice, Paging
from escalations.models.oncall.messages import new_message_id
from escalations.oncall.content import Purpose
from escalations.queries.oncall import contents


def bundle_due_notices() -> None:
    """A channel whose last digest is unsent, or under a minute old, gets no other, unless it is a critical one."""
    now = clock.now()
    recent = Q(state=Message.State.PENDING) | Q(tried_at__gt=now - MINUTE)
    too_soon = Message.objects.filter(recent, channel=OuterRef("channel"), purpose=Purpose.DIGEST)
    due = Notice.objects.filter(Q(is_urgent=True) | ~Exists(too_soon), due_at__lte=now)
    for queue_id, channel_id in list(due.values_list("paging__queue", "channel").distinct()):
        _bundle(queue_id, channel_id)


@transaction.atomic
def _bundle(queue_id: int, channel_id: int) -> None:
    queue = lock_queue(queue_id)
    waiting = Notice.objects.filter(channel_id=channel_id, paging__queue=queue, due_at__isnull=False)
    if not waiting.filter(due_at__lte=clock.now()).exists():
        return  # Another worker was first.
    channel = Channel.objects.get(pk=channel_id)
    pagings = Paging.objects.filter(pk__in=waiting.values("paging"))
    content = contents.digest(queue, pagings)
    if content is None or channel.state != Channel.State.ON:
        waiting.delete()
        return
    public_id = new_message_id()
    message = Message.objects.create(
        public_id=public_id,
        channel=channel,
        queue=queue,
        purpose=Purpose.DIGEST,
        content=content.to_json(),
        thread=public_id,
        priority=Message.Priority.CRITICAL
        if content.severity == Severity.CRITICAL.label
        else Message.Priority.ORDINARY,
    )
    waiting.update(message=message, due_at=None)
