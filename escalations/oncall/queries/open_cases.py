"""The open escalations behind a paging, summed up."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Max, Min, Q

from escalations import clock
from escalations.models import Escalation, EscalationQuerySet, Kind, State


@dataclass(frozen=True)
class OpenCases:
    count: int
    top_severity: int
    oldest_id: int
    newest_id: int
    claimed_until: datetime | None  # A claim on any one of an incident covers them all.
    snoozed_count: int
    first_snooze_ends: datetime | None

    @property
    def quiet_until(self) -> datetime | None:
        snoozed_until = self.first_snooze_ends if self.snoozed_count == self.count else None
        return max(filter(None, [self.claimed_until, snoozed_until]), default=None)


def open_cases_by_key(queue_id: int, keys: Collection[str]) -> dict[str, OpenCases]:
    """A key that has nothing open is left out."""
    now = clock.now()
    sums = {
        "count": Count("id"),
        "top_severity": Max("severity"),
        "oldest_id": Min("id"),
        "newest_id": Max("id"),
        "claimed_until": Max("claim_expires_at", filter=Q(claim_expires_at__gt=now)),
        "snoozed_count": Count("id", filter=Q(snoozed_until__gt=now)),
        "first_snooze_ends": Min("snoozed_until"),
    }
    failures = _with_people().filter(queue_id=queue_id, kind=Kind.FAILURE, fingerprint__in=keys)
    incidents = failures.values_list("fingerprint").annotate(**sums)
    # Ids are unique anyway, and given the queue SQLite would walk all that is open in it.
    alone = _with_people().filter(public_id__in=keys).values_list("public_id").annotate(**sums)
    return {key: OpenCases(*values) for key, *values in [*incidents, *alone]}


def _with_people() -> EscalationQuerySet:
    in_time = Q(deadline_at=None) | Q(deadline_at__gt=clock.now())
    return Escalation.objects.filter(in_time, state=State.OPEN, waiting_on=None)
