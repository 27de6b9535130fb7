"""An approval with approvers or a count is snoozed by each person for themselves, as others may still be needed."""

from datetime import datetime

from django.db import transaction

from escalations import clock
from escalations.cases.actions import closing
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.lib.json import codec
from escalations.models import Actor, Escalation, User
from escalations.models.approvals import ApprovalSnooze


def snooze(approval: Escalation, until: datetime, user: User) -> None:
    with closing.lock_open(approval) as approval:
        approval.snoozes.update_or_create(user=user, defaults={"until": until})
        record_event(EventType.SNOOZED, Actor.operator(user), approval, until=codec.rfc3339(until), only_own=True)


def unsnooze(approval: Escalation, user: User) -> None:
    with closing.lock_open(approval) as approval:
        deleted, _ = approval.snoozes.filter(user=user).delete()
        if deleted:
            record_event(EventType.UNSNOOZED, Actor.operator(user), approval, user=user.username, only_own=True)


def end_due() -> None:
    due = ApprovalSnooze.objects.filter(until__lte=clock.now())
    for each in due.select_related("escalation", "user"):
        with transaction.atomic():
            approval = closing.lock(each.escalation)
            deleted, _ = due.filter(pk=each.pk).delete()
            if deleted and approval.is_open:
                record_event(EventType.UNSNOOZED, Actor.system(), approval, user=each.user.username, only_own=True)
