"""What the attempts timeline reads. The caller has already found the task among those that the viewer may see."""

from collections.abc import Collection
from typing import Any

from django.db.models import Count, Max, Q, Sum, TextField
from django.db.models.functions import MD5

from escalations.models import Attempt, Decision, Escalation, Task, Transcript


def attempt_outlines(task: Task, last: int, most: int) -> list[dict[str, Any]]:
    """Up to attempt `last`, newest first, with digests in place of the documents, which may be huge."""
    digests = {f"{name}_digest": MD5(name, output_field=TextField()) for name in ("result", "operation", "evidence")}
    outlines = (
        Attempt.objects.filter(task=task, number__lte=last)
        .order_by("-number")
        .values("number", "round", "at", "cost_usd", "verdict", "fingerprint", "failure_type", **digests)[:most]
    )
    return [dict(outline) for outline in outlines]


def whole_attempts(task: Task, numbers: Collection[int]) -> dict[int, Attempt]:
    attempts = Attempt.objects.filter(task=task, number__in=numbers).prefetch_related("brief").defer("extra")
    return {attempt.number: attempt for attempt in attempts}


def attempt_totals(task: Task, escalation: Escalation | None = None) -> dict[str, Any]:
    """`count`, `cost`, and the number of the last attempt before the escalation closed, if it has."""
    closed = Q(created_at__lte=escalation.closed_at) if escalation and escalation.closed_at else None
    return Attempt.objects.filter(task=task).aggregate(
        count=Count("pk"), cost=Sum("cost_usd"), last=Max("number", filter=closed, default=0)
    )


def decisions_after(task: Task, first: int, last: int, most: int) -> list[Decision]:
    """The latest decisions that followed one of these attempts, oldest first."""
    decisions = Decision.objects.filter(escalation__task=task, last_attempt_seen__range=(first, last))
    brief = decisions.select_related("escalation").only(
        "action", "message", "decided_by_name", "decided_at", "last_attempt_seen",
        "escalation__public_id", "escalation__kind",
    )  # fmt: skip
    return list(brief.order_by("-decided_at")[:most])[::-1]


def transcript_ids(task: Task, numbers: Collection[int]) -> dict[int | None, int]:
    """By the number of the attempt that brought each."""
    return dict(Transcript.objects.filter(task=task, attempt_number__in=numbers).values_list("attempt_number", "pk"))
