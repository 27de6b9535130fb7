"""Cancels notifications and messages for paused or ended pagings, erased tasks and former members."""

from django.db.models import Exists, OuterRef, Q

from escalations import clock
from escalations.models import Queue, Task, User
from escalations.models.oncall import Channel, Message, Notification, Paging
from escalations.models.slack import SlackMessage
from escalations.oncall.message_types import Purpose
from escalations.oncall.senders import SENDERS

_ALERTING_KINDS = [kind for kind, sender in SENDERS.items() if sender.keeps_alerts]


def cancel_pagings(pagings: list[Paging]) -> None:
    if not pagings:
        return
    notifications = Notification.objects.filter(paging__in=pagings)
    notifications.filter(message=None).delete()
    # A digest is kept while any of its pagings is active.
    obsolete = Message.objects.filter(~_has_paging(Paging.State.ACTIVE), pk__in=notifications.values("message"))
    obsolete.cancel()  # Waits for a sender that has locked the row, so `tries` is accurate below.
    alerts = obsolete.filter(channel__kind__in=_ALERTING_KINDS, channel__state=Channel.State.ON)
    triggers = alerts.annotate(is_paused=_has_paging(Paging.State.PAUSED))
    by_thread = {(trigger.channel_id, trigger.thread): trigger for trigger in triggers}
    for trigger in by_thread.values():
        _follow_up(trigger, Purpose.ACKNOWLEDGE if trigger.is_paused else Purpose.RESOLVE)  # type: ignore[attr-defined]


def cancel_channels(paging: Paging, channel_ids: set[int]) -> None:
    """Stop calling these channels for a paging that goes on, and close their alerts."""
    notifications = paging.notifications.filter(channel__in=channel_ids)
    notifications.filter(message=None).delete()
    pages = Message.objects.filter(pk__in=notifications.values("message"), purpose=Purpose.PAGE)
    pages.cancel()
    alerts = pages.filter(channel__kind__in=_ALERTING_KINDS, channel__state=Channel.State.ON)
    for trigger in {each.channel_id: each for each in alerts}.values():
        _follow_up(trigger, Purpose.RESOLVE)


def cancel_for_task(task: Task) -> None:
    """Cancel unsent messages that may quote the task. Their active notifications move to the next digest."""
    keys = {Paging.get_key(escalation) for escalation in task.escalations.all()}
    notifications = Notification.objects.filter(paging__queue=task.queue_id, paging__key__in=keys)
    unsent = Message.objects.pending().filter(pk__in=notifications.values("message"))
    active = list(Notification.objects.filter(message__in=unsent, paging__state=Paging.State.ACTIVE))
    unsent.cancel()
    Message.objects.filter(purpose=Purpose.PERSONAL, escalation__task=task).cancel()
    keys.update(task.escalations.values_list("fingerprint", flat=True))  # Its key before an outage took it.
    SlackMessage.objects.filter(queue=task.queue_id, paging__key__in=keys).mark_stale()  # Redrawn without its text.
    for notification in active:  # Save copies: the originals are needed to close any open alert.
        notification.pk = None
        notification.message = None
        notification.due_at = clock.now()
    Notification.objects.bulk_create(active)


def cancel_for_user(user: User, queue: Queue) -> None:
    """Cancel the user's unsent messages from this queue, except those without content, which only close an alert."""
    Notification.objects.filter(channel__user=user, paging__queue=queue, message=None).delete()
    Message.objects.filter(channel__user=user, queue=queue, content__isnull=False).cancel()


def _has_paging(state: str) -> Exists:
    return Exists(Notification.objects.filter(message=OuterRef("pk"), paging__state=state))


def _follow_up(trigger: Message, purpose: Purpose) -> None:
    """Acknowledge or resolve an alert, unless its trigger was never attempted. Even a failed one may have arrived."""
    thread = Message.objects.filter(channel_id=trigger.channel_id, thread=trigger.thread)
    may_arrive = thread.filter(Q(tries__gt=0) | Q(state=Message.State.PENDING))
    if may_arrive.values_list("purpose", flat=True).last() not in (None, Purpose.RESOLVE, purpose):
        Message.objects.create(
            channel_id=trigger.channel_id,
            queue_id=trigger.queue_id,
            escalation_id=trigger.escalation_id,
            thread=trigger.thread,
            purpose=purpose,
        )
