"""Follows up each paging until it has reached someone."""

from django.db import transaction
from django.db.models import Exists, Q

from escalations import clock
from escalations.models import Queue
from escalations.models.oncall import Channel, Message, Paging
from escalations.oncall.message_types import Purpose
from escalations.oncall.queries.approvals import routes_by_key
from escalations.oncall.queries.paged import current_notifications, unreached
from escalations.oncall.queries.recipients import Recipients, first_channels


def check_pagings() -> None:
    for queue_id in set(Paging.objects.filter(is_unconfirmed=True).values_list("queue_id", flat=True).distinct()):
        with transaction.atomic():
            queue = Queue.objects.lock(queue_id)
            _confirm_deliveries(queue)
            _retry_unreached(queue)
            _retry_unreached_approvals(queue)


def _confirm_deliveries(queue: Queue) -> None:
    delivered = Exists(current_notifications().filter(message__state=Message.State.SENT))
    Paging.objects.filter(delivered, queue=queue, is_unconfirmed=True).update(is_unconfirmed=False)


def _retry_unreached(queue: Queue) -> None:
    """Restart the pagings that reached nobody, if they now have a channel to try that no later step will."""
    recipients = Recipients(queue)
    for severity in set(unreached().filter(queue=queue).values_list("severity", flat=True).distinct()):
        pagings = unreached().filter(queue=queue, severity=severity, can_be_met=None)
        route = recipients.route(severity)
        if not route:
            pagings.update(is_unconfirmed=False)
        for channel in {channel for step in route for channel in step.channels}:
            waiting = pagings if channel in first_channels(route) else pagings.filter(wake_at=None)
            waiting.filter(~_has_tried(channel)).update(steps_taken=0, wake_at=clock.now())


def _retry_unreached_approvals(queue: Queue) -> None:
    """The same for approvals with approvers or a count, each of which has its own route."""
    pagings = unreached().filter(queue=queue, can_be_met__isnull=False)
    for key, route in routes_by_key(Recipients(queue), list(pagings.values_list("key", flat=True))).items():
        if not route.steps:
            pagings.filter(key=key).update(is_unconfirmed=False)
        for channel in first_channels(route.steps):
            pagings.filter(~_has_tried(channel), key=key).update(steps_taken=0, wake_at=clock.now())


def _has_tried(channel: Channel) -> Exists:
    """A message that was given up on before a successful test doesn't count: the channel has been repaired since."""
    tests = channel.messages.filter(purpose=Purpose.TEST, state=Message.State.SENT)
    repaired = tests.values_list("pk", flat=True).last() or 0
    counts = Q(message__gt=repaired) | Q(message__state=Message.State.PENDING)
    return Exists(current_notifications().filter(counts, channel=channel))
