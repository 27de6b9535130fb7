"""Periodic checks of active pagings, for changes that no event about an escalation announces."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, F

from escalations import clock
from escalations.models import Queue
from escalations.models.oncall import Message, Notification, Paging
from escalations.oncall.actions.digests import MINUTE
from escalations.oncall.queries.paged import current_notifications, unreached
from escalations.oncall.queries.recipients import Recipients

_CLOCK_SKEW = timedelta(seconds=30)  # Between the hosts of two workers.


def check_pagings() -> None:
    for queue_id in set(Paging.objects.filter(ended_at=None).values_list("queue_id", flat=True).distinct()):
        with transaction.atomic():
            queue = Queue.objects.lock(queue_id)
            _confirm_deliveries(queue)
            _retry_unreached(queue)
            _follow_clock(queue)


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


def _follow_clock(queue: Queue) -> None:
    """After the clock is set back, count each wait from now."""
    now = clock.now()
    active = Paging.objects.filter(queue=queue, ended_at=None, state=Paging.State.ACTIVE)
    active.filter(paged_at__gt=now + _CLOCK_SKEW).update(wake_at=now + (F("wake_at") - F("paged_at")), paged_at=now)
    waiting = Notification.objects.filter(paging__queue=queue, due_at__isnull=False)
    waiting.filter(due_at__gt=now + MINUTE + _CLOCK_SKEW).update(due_at=now)
