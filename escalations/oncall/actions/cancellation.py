"""Takes back what was said, or about to be said: of paused or ended pagings, of erased tasks, to former members."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from escalations import clock
from escalations.models import Queue, Task, User
from escalations.models.oncall import Message, Notification, Paging
from escalations.oncall.content import Purpose
from escalations.oncall.senders import SENDERS

_ALERTING_KINDS = [kind for kind, sender in SENDERS.items() if sender.keeps_alerts]


def cancel_pagings(pagings: list[Paging]) -> None:
    if not pagings:
        return
    notifications = Notification.objects.filter(paging__in=pagings)
    notifications.filter(message=None).delete()
    # A digest stands for as long as any of its pagings does.
    moot = Message.objects.filter(~_has_paging(Paging.State.ACTIVE), pk__in=notifications.values("message"))
    # Dropping waits for a sender that is just taking the row, so `tries` is right below.
    moot.filter(state=Message.State.PENDING).update(state=Message.State.DROPPED, content=None)
    alerts = moot.filter(channel__kind__in=_ALERTING_KINDS, channel__state="on")
    threads = {(m.channel_id, m.thread): m for m in alerts.annotate(is_paused=_has_paging(Paging.State.PAUSED))}
    for trigger in threads.values():
        _follow_up(trigger, Purpose.ACKNOWLEDGE if trigger.is_paused else Purpose.RESOLVE)


def cancel_for_task(task: Task) -> None:
    """Drops the unsent messages that may quote it. What else they had to tell goes in the next digest."""
    keys = {Paging.key_of(escalation) for escalation in task.escalations.all()}
    about = Notification.objects.filter(paging__queue=task.queue_id, paging__key__in=keys)
    unsent = Message.objects.filter(state=Message.State.PENDING, pk__in=about.values("message"))
    still_owed = list(Notification.objects.filter(message__in=unsent, paging__state=Paging.State.ACTIVE))
    unsent.update(state=Message.State.DROPPED, content=None)
    for notification in still_owed:  # Saved as copies: the old ones lead to any alert that was opened.
        notification.pk, notification.message, notification.due_at = None, None, clock.now()
    Notification.objects.bulk_create(still_owed)


def cancel_for_user(user: User, queue: Queue) -> None:
    """Drops what they are still owed of its cases. A message without content only closes an alert, and stays."""
    Notification.objects.filter(channel__user=user, paging__queue=queue, message=None).delete()
    unsent = Message.objects.filter(channel__user=user, queue=queue, state=Message.State.PENDING, content__isnull=False)
    unsent.update(state=Message.State.DROPPED, content=None)


def _has_paging(state: str) -> Exists:
    return Exists(Notification.objects.filter(message=OuterRef("pk"), paging__state=state))


def _follow_up(trigger: Message, purpose: Purpose) -> None:
    """A trigger that was tried may have arrived, even if it seemed to fail. One that never was needs nothing."""
    if _said(trigger).values_list("purpose", flat=True).last() not in (None, Purpose.RESOLVE, purpose):
        Message.objects.create(
            channel_id=trigger.channel_id,
            queue_id=trigger.queue_id,
            escalation_id=trigger.escalation_id,
            thread=trigger.thread,
            purpose=purpose,
        )


def _said(trigger: Message) -> QuerySet[Message]:
    thread = Message.objects.filter(channel_id=trigger.channel_id, thread=trigger.thread)
    return thread.filter(Q(tries__gt=0) | Q(state=Message.State.PENDING))
