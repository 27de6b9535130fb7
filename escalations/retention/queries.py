"""What a retention period deletes."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from escalations import clock
from escalations.models import Attempt, Escalation, Event, Queue, Transcript
from escalations.models.attachments import Attachment, Link, Trace
from escalations.models.retention import Retention

ATTEMPT_BULK = {"result": None, "error": None, "operation": None, "extra": None}


class BulkyRows(NamedTuple):
    attempts: QuerySet[Any]
    transcripts: QuerySet[Any]
    extras: QuerySet[Any]  # Escalations whose report had unknown fields.
    attachments: QuerySet[Any]
    links: QuerySet[Any]
    traces: QuerySet[Any]


@dataclass(frozen=True, slots=True)
class Losses:
    before: datetime
    attempts: int
    transcripts: int
    extras: int
    attachments: int
    links: int
    traces: int


def bulky_rows(of_tasks: Q, cutoff: datetime) -> BulkyRows:
    """The rows from before `cutoff` that still have something for retention to delete."""
    old = of_tasks & Q(created_at__lt=cutoff)
    return BulkyRows(
        attempts=Attempt.objects.filter(old).exclude(**ATTEMPT_BULK),
        transcripts=Transcript.objects.filter(old),
        extras=Escalation.objects.filter(old, extra__isnull=False),
        attachments=Attachment.objects.filter(old),
        links=Link.objects.filter(old),
        traces=Trace.objects.filter(old),
    )


def count_losses(queue: Queue, days: int | None) -> Losses | None:
    """Count what changing the period to `days` would delete at once. None if it deletes nothing more."""
    current = Retention.objects.filter(queue=queue).first()
    if days is None or (current and days >= current.days):
        return None
    cutoff = clock.now() - timedelta(days=days)
    # The tasks that the sweep would visit and not skip.
    due = Event.objects.filter(queue=queue, pk__gt=current.swept_event_id if current else 0, at__lt=cutoff)
    is_open = Exists(Escalation.objects.open_or_overdue().filter(task=OuterRef("task")))
    rows = bulky_rows(Q(~is_open, task__in=due.values("task")), cutoff)
    counts = [each.count() for each in rows]
    return Losses(cutoff, *counts) if any(counts) else None
