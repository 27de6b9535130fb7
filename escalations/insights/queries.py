"""The figures of a period, added up from the tallies and the rows that came after them."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from itertools import accumulate
from typing import Any

from django.db.models import Max

from escalations.insights import rollups
from escalations.insights.rollups import ATTEMPTS, ESCALATIONS, Counts, Source, no_counts
from escalations.models import Agent, Escalation
from escalations.models.insights import Rollup, RollupProgress

_MOST_AFRESH = 30_000
_CAUSES = 10


@dataclass(frozen=True, slots=True)
class Cause:
    fingerprint: str
    count: int
    days: int
    summary: str
    last_seen: datetime


@dataclass(slots=True)
class Figures:
    counts: Counts = field(default_factory=no_counts)
    ends_by_day: defaultdict[date, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    causes: list[Cause] = field(default_factory=list)
    agents: dict[str, Agent] = field(default_factory=dict)
    is_partial: bool = False  # The tallies are too far behind for the rest to be counted now.

    def percentile(self, name: str, share: float) -> int | None:
        """The shortest time within which that share was claimed or decided."""
        times = sorted((int(seconds), count) for seconds, count in self.counts[name].items())
        rank = math.ceil(round(self.counts[name].total() * share, 6))
        reached = accumulate(count for _, count in times)
        return next((seconds for (seconds, _), so_far in zip(times, reached, strict=True) if so_far >= rank), None)


def of_period(queue_ids: Collection[int], first: date, last: date) -> Figures:
    """An escalation counts on the day, in UTC, on which it opened."""
    figures = Figures()
    cause_days: defaultdict[str, set[date]] = defaultdict(set)
    examples: dict[str, int] = {}
    for source in (ESCALATIONS, ATTEMPTS):
        for day, counts in _days(source, queue_ids, first, last, figures):
            for name, values in counts.items():
                if name != "example":
                    _add(figures.counts[name], values)
            _add(figures.ends_by_day[day], counts.get("end", {}))
            for cause, pk in counts.get("example", {}).items():
                cause_days[cause].add(day)
                examples[cause] = max(pk, examples.get(cause, 0))
    repeated = [(cause, count) for cause, count in figures.counts["cause"].most_common(_CAUSES) if count > 1]
    latest = Escalation.objects.only("summary", "created_at").in_bulk([examples[cause] for cause, _ in repeated])
    for cause, count in repeated:
        example = latest[examples[cause]]
        figures.causes.append(Cause(cause, count, len(cause_days[cause]), example.summary, example.created_at))
    agents = Agent.objects.filter(queue__in=queue_ids).select_related("queue").only("name", "queue__name")
    figures.agents = {str(agent.pk): agent for agent in agents}
    return figures


def _days(
    source: Source, queue_ids: Collection[int], first: date, last: date, figures: Figures
) -> Iterator[tuple[date, Mapping[str, Any]]]:
    blocks = RollupProgress.objects.filter(source=source.name).values_list("blocks", flat=True).first() or 0
    stored = Rollup.objects.filter(source=source.name, block__lt=blocks, queue__in=queue_ids, day__range=(first, last))
    yield from stored.values_list("day", "counts")
    start = blocks * rollups.BLOCK
    newest = source.rows.aggregate(newest=Max("pk"))["newest"] or 0
    if newest - start > _MOST_AFRESH and source.rows.filter(pk__gte=start)[_MOST_AFRESH:].exists():
        start, figures.is_partial = newest - _MOST_AFRESH, True
    # Narrowed here and not in SQL, where the queue's index would be chosen over this short range.
    for (queue, day), counts in source.count(source.rows.filter(pk__range=(start, newest))).items():
        if queue in queue_ids and first <= day <= last:
            yield day, counts


def _add(total: Counter[str], values: Mapping[str, int]) -> None:
    for key, count in values.items():
        total[key] = total.get(key, 0) + count
