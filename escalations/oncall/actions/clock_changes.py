"""Corrects the waits that began in the future, which means that the clock has been set back."""

from datetime import timedelta
from typing import Any

from django.db.models import F, QuerySet
from django.db.models.functions import Coalesce

from escalations import clock
from escalations.models import prepared_sql
from escalations.models.oncall import Channel, Message, Notification, Paging
from escalations.oncall.actions.delivery import busy_for
from escalations.oncall.actions.digests import MINUTE
from escalations.oncall.actions.paging import HOLD_AFTER_DECISION

_TOLERANCE = timedelta(seconds=5)  # The clocks of two machines may differ by this much.


def recover() -> None:
    """Leases, pauses and a policy's waits start again, so that none is cut short. Messages and digests become due."""
    now = clock.now()
    future = now + _TOLERANCE
    if not prepared_sql.has_waits_after(future, digest_due=future + MINUTE, hold_end=future + HOLD_AFTER_DECISION):
        return
    for pk, since, until in Channel.objects.filter(busy_since__gt=future).values_list("pk", "busy_since", "busy_until"):
        Channel.objects.filter(pk=pk, busy_since=since).update(**busy_for(until - since))
    waiting = Message.objects.pending().alias(since=Coalesce("tried_at", "created_at"))
    _update(waiting.filter(since__gt=future, due_at__gt=now), due_at=now)
    _update(Notification.objects.filter(due_at__gt=future + MINUTE), due_at=now)
    current = Paging.objects.filter(ended_at=None)
    active = current.filter(state=Paging.State.ACTIVE, paged_at__gt=future)
    _update(active, wake_at=now + (F("wake_at") - F("paged_at")), paged_at=now)
    held = current.filter(held_until__gt=future + HOLD_AFTER_DECISION)
    _update(held, held_until=now + HOLD_AFTER_DECISION, wake_at=now)


def _update(rows: QuerySet[Any], **changes: Any) -> None:
    if rows.exists():  # Even an update of no rows would take SQLite's write lock.
        rows.update(**changes)
