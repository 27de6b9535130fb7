from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Count, Max, Min, Q
from django.db.models.functions import Coalesce

from escalations import clock
from escalations.models import Escalation, Kind, Severity, State
from escalations.models.incident_ids import outage_key
from escalations.oncall.queries.outages import outage_ids


@dataclass(frozen=True)
class OpenCases:
    count: int
    top_severity: int
    oldest_id: int
    newest_id: int
    claimed_until: datetime | None  # A claim on one escalation covers its whole incident.
    claimed_severity: int | None
    snoozed_count: int
    first_snooze_ends: datetime | None
    quiet_count: int  # Those that an outage may be about to hold.
    first_quiet_ends: datetime | None
    held_count: int
    worst_id: int  # The oldest of the most severe.
    note: str = ""  # Who is needed, for an approval with approvers or a count.

    @property
    def has_risen_since_claim(self) -> bool:
        return self.claimed_severity is not None and self.top_severity > self.claimed_severity

    @property
    def paused_until(self) -> datetime | None:
        claimed_until = None if self.has_risen_since_claim else self.claimed_until
        snoozed_until = self.first_snooze_ends if self.snoozed_count == self.count else None
        quiet_until = self.first_quiet_ends if self.quiet_count == self.count else None
        return max(filter(None, [claimed_until, snoozed_until, quiet_until]), default=None)


def open_cases_by_key(queue_id: int, keys: Collection[str]) -> dict[str, OpenCases]:
    """Summarise the escalations that wait for a person, by paging key. Keys with none are omitted."""
    now = clock.now()
    aggregates = {
        "count": Count("id"),
        "top_severity": Max("severity"),
        "oldest_id": Min("id"),
        "newest_id": Max("id"),
        "claimed_until": Max("claim_expires_at", filter=Q(claim_expires_at__gt=now)),
        "claimed_top": Max("claimed_severity", filter=Q(claim_expires_at__gt=now)),
        "snoozed_count": Count("id", filter=Q(snoozed_until__gt=now)),
        "first_snooze_ends": Min("snoozed_until"),
        "quiet_count": Count("id", filter=Q(quiet_until__gt=now, severity__lt=Severity.CRITICAL)),
        "first_quiet_ends": Min("quiet_until"),
        "held_count": Count("held_until"),
        "worst_id": Coalesce(*(Min("id", filter=Q(severity=level)) for level in reversed(Severity))),
    }
    before_deadline = Q(deadline_at=None) | Q(deadline_at__gt=now)
    waiting = Escalation.objects.filter(before_deadline, state=State.OPEN, waiting_on=None)
    public_ids = [key for key in keys if key.startswith("esc_")]
    is_critical = Q(severity=Severity.CRITICAL)
    rows: list[Any] = []
    if outages := outage_ids(keys):
        held = waiting.filter(~is_critical, outage__in=outages, outage__is_paged=True, outage__ended_at=None)
        rows += [(outage_key(pk), *values) for pk, *values in held.values_list("outage").annotate(**aggregates)]
    if len(public_ids) + len(outages) < len(keys):
        failures = waiting.filter(
            Q(outage=None) | is_critical, queue_id=queue_id, kind=Kind.FAILURE, fingerprint__in=keys
        )
        rows += failures.values_list("fingerprint").annotate(**aggregates)
    if public_ids:
        # No queue filter: ids are unique, and with one SQLite would scan all the queue's open escalations.
        rows += waiting.filter(public_id__in=public_ids).values_list("public_id").annotate(**aggregates)
    return {key: OpenCases(*values) for key, *values in rows}
