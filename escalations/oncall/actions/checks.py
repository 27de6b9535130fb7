"""Follows up each paging until it has reached someone."""

from django.db import transaction
from django.db.models import Exists

from escalations import clock
from escalations.models import Queue
from escalations.models.oncall import Message, Paging
from escalations.oncall.queries.paged import current_notifications, unreached
from escalations.oncall.queries.recipients import Recipients


def check_pagings() -> None:
    for queue_id in set(Paging.objects.filter(is_unconfirmed=True).values_list("queue_id", flat=True).distinct()):
        with transaction.atomic():
            queue = Queue.objects.lock(queue_id)
            _confirm_deliveries(queue)
            _retry_unreached(queue)


def _confirm_deliveries(queue: Queue) -> None:
    delivered = Exists(current_notifications().filter(message__state=Message.State.SENT))
    Paging.objects.filter(delivered, queue=queue, is_unconfirmed=True).update(is_unconfirmed=False)


def _retry_unreached(queue: Queue) -> None:
    """Restart the pagings that reached nobody, if their route now has only channels that they haven't tried."""
    recipients = Recipients(queue)
    for severity in set(unreached().filter(queue=queue).values_list("severity", flat=True).distinct()):
        pagings = unreached().filter(queue=queue, severity=severity)
        route = recipients.route(severity)
        if not route:
            pagings.update(is_unconfirmed=False)
        elif channels := {channel for step in route for channel in step.channels}:
            tried = Exists(current_notifications().filter(channel__in=channels))
            pagings.filter(~tried).update(steps_taken=0, wake_at=clock.now())
