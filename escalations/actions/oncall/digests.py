"""Bundles the notices that wait for a channel into one message."""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from escalations import clock
from escalations.actions.oncall.outbox import MINUTE
from escalations.actions.oncall.planning import lock_queue
from escalations.models.oncall import Channel, Message, Notice, Paging
from escalations.models.oncall.messages import new_message_id
from escalations.oncall.content import Purpose
from escalations.queries.oncall import contents


def bundle_due_notices() -> None:
    """A channel gets one digest a minute. New critical ones have digests of their own, as fast as it takes them."""
    now = clock.now()
    digests = Message.objects.filter(channel=OuterRef("channel"), purpose=Purpose.DIGEST)
    unsent = Q(state=Message.State.PENDING)
    recent = digests.filter(unsent | Q(tried_at__gt=now - MINUTE), priority=Message.Priority.ORDINARY)
    untried = digests.filter(unsent, tries=0, priority=Message.Priority.CRITICAL)
    may_go = (Q(is_urgent=False) & ~Exists(recent)) | (Q(is_urgent=True) & ~Exists(untried))
    due = Notice.objects.filter(may_go, due_at__lte=now)
    for queue_id, channel_id, urgent in list(due.values_list("paging__queue", "channel", "is_urgent").distinct()):
        _bundle(queue_id, channel_id, urgent=urgent)


@transaction.atomic
def _bundle(queue_id: int, channel_id: int, *, urgent: bool) -> None:
    queue = lock_queue(queue_id)
    waiting = Notice.objects.filter(channel_id=channel_id, paging__queue=queue, is_urgent=urgent, due_at__isnull=False)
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
        priority=Message.Priority.CRITICAL if urgent else Message.Priority.ORDINARY,
    )
    waiting.update(message=message, due_at=None)
