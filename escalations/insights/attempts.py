"""List the failed attempts behind a figure.

Attempts have no index by time or by queue, as every report would pay for it. The rollups stand in for one: they
say which blocks of ids are worth reading.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from itertools import islice
from typing import Any, ClassVar

from django.db.models import Max, Q

from escalations.insights import rollups
from escalations.insights.queries import stored_rollups
from escalations.lib.pagination import Page
from escalations.models import Attempt

_COLUMNS = (
    *("number", "created_at", "headline", "verdict", "cost_usd", "escalation__public_id"),
    *("task__name", "task__goal", "task__agent__name", "task__queue__name"),
)


@dataclass(frozen=True, slots=True)
class Answered:
    """The attempts that neither opened nor joined an escalation."""

    condition: ClassVar[Q] = Q(escalation=None)
    unit: ClassVar[int] = 1

    def total(self, counts: Mapping[str, Any]) -> int:
        return int(counts.get("failed", {}).get("answered", 0))

    def includes(self, agent_id: int) -> bool:
        return True


@dataclass(frozen=True, slots=True)
class Costed:
    """The attempts that have a cost, from these agents or else from any."""

    agent_ids: Collection[int] | None
    condition: ClassVar[Q] = Q(cost_usd__gt=0)
    unit: ClassVar[int] = 1_000_000  # The rollups count microdollars.

    def total(self, counts: Mapping[str, Any]) -> int:
        return sum(cost for agent, cost in counts.get("microdollars", {}).items() if self.includes(int(agent)))

    def includes(self, agent_id: int) -> bool:
        return self.agent_ids is None or agent_id in self.agent_ids


Selection = Answered | Costed


def page(
    selection: Selection, queue_ids: Collection[int], first: date, last: date, before: int | None, limit: int
) -> Page[Attempt]:
    """Newest first, starting below the id `before`."""
    ids = list(islice(_ids(selection, queue_ids, first, last, before), limit + 1))
    attempts = Attempt.objects.filter(pk__in=ids[:limit]).select_related("escalation", "task__agent", "task__queue")
    return Page(list(attempts.only(*_COLUMNS).order_by("-pk")), str(ids[limit - 1]) if len(ids) > limit else None)


def _ids(
    selection: Selection, queue_ids: Collection[int], first: date, last: date, before: int | None
) -> Iterator[int]:
    end = (Attempt.objects.aggregate(newest=Max("pk"))["newest"] or 0) + 1
    if before is not None:
        end = min(end, before)
    stored, uncounted = stored_rollups(rollups.ATTEMPTS, queue_ids, first, last)
    starts = {
        block * rollups.BLOCK for block, counts in stored.values_list("block", "counts") if selection.total(counts)
    }
    starts.update(range(uncounted, end, rollups.BLOCK))
    period = (datetime.combine(first, time.min, UTC), datetime.combine(last, time.max, UTC))
    attempts = Attempt.objects.filter(selection.condition, failed=True, created_at__range=period).order_by("-pk")
    for start in sorted((start for start in starts if start < end), reverse=True):
        block = attempts.filter(pk__gte=start, pk__lt=min(start + rollups.BLOCK, end))
        # Filter in Python: in SQL, the planner would prefer the queue's index to this short id range.
        for pk, queue_id, agent_id in block.values_list("pk", "task__queue", "task__agent"):
            if queue_id in queue_ids and selection.includes(agent_id):
                yield pk
