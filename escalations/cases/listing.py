"""A page of filtered escalations, newest first."""

from dataclasses import replace
from typing import Any

from django.db.models import Q

from escalations.accounts.access import Caller, Member
from escalations.cases.filters import Filters, matching
from escalations.lib import pagination
from escalations.lib.text import storable
from escalations.models import Escalation, EscalationQuerySet, State
from escalations.search import queries as search_queries
from escalations.search.queries import FEW, by_index, by_scan, latest_matches, restrict_to


def page(caller: Caller, filters: Filters, cursor: str | None, limit: int) -> pagination.Page[Escalation]:
    """Newest first, and without the bulk."""
    escalations = matching(caller, replace(filters, q=None))
    if (few := _few_ids(filters)) is not None:
        parts = [restrict_to(few, escalations)]
    else:
        parts = [escalations.filter(part) for part in _parts(caller)]
    if filters.q:
        ids = _search(escalations, parts, filters, isinstance(caller, Member), cursor, limit + 1)
    elif len(parts) == 1:
        return pagination.paginate(parts[0].for_list(), cursor, limit)
    else:
        ids, _ = _latest(parts, cursor, limit + 1)
    return pagination.paginate(Escalation.objects.filter(pk__in=ids).for_list(), None, limit)


def _few_ids(filters: Filters) -> list[int] | None:
    """Those that pass a filter with an index of its own, if they are so few that a walk by time would be long."""
    indexed = [
        filters.task_id and Q(task__name=filters.task_id),
        filters.fingerprint and Q(fingerprint=filters.fingerprint),
        filters.incident and Q(fingerprint=storable(filters.incident).partition("-")[2]),
        filters.decided_by and Q(decision__decided_by_name=filters.decided_by),
        filters.agent and Q(agent__name=filters.agent),
        filters.state == State.OPEN and Q(state=State.OPEN),
    ]
    for condition in indexed:
        if isinstance(condition, Q):
            ids = list(Escalation.objects.filter(condition).values_list("pk", flat=True)[: FEW + 1])
            if len(ids) <= FEW:
                return ids
    return None


def _parts(caller: Caller) -> list[Q]:
    """What the caller sees, in parts that each have an index."""
    if isinstance(caller, Member):
        return [Q(queue=queue_id) for queue_id in caller.queue_ids]
    waiting = Escalation.objects.open().filter(waiting_on=caller, waiting_on_until__isnull=False)
    return [Q(agent=caller), Q(pk__in=waiting.values("pk"))]


def _search(
    whole: EscalationQuerySet,
    parts: list[EscalationQuerySet],
    filters: Filters,
    with_notes: bool,
    cursor: str | None,
    count: int,
) -> list[int]:
    """The cheapest way that fills the page: the latest few cases, then the latest few matches, then every match."""
    search_queries.starting.send(None)
    query = filters.q or ""
    ids, more = _latest(parts, cursor, FEW)
    ids, _ = _latest([by_scan(Escalation.objects.filter(pk__in=ids), query, with_notes=with_notes)], None, count)
    if len(ids) == count or not more:
        return ids
    until = pagination.decode_cursor(cursor)[0] if cursor else filters.until
    matches = latest_matches(query, with_notes=with_notes, until=until)
    ids, _ = _latest([restrict_to(matches, whole)], cursor, count)
    if len(ids) == count or len(matches) < FEW:
        return ids
    return _latest([by_index(whole, query, with_notes=with_notes)], cursor, count)[0]


def _latest(parts: list[EscalationQuerySet], cursor: str | None, count: int) -> tuple[list[int], bool]:
    """The ids of the newest after the cursor, and whether there are more."""
    keys: list[Any] = [part.values_list("created_at", "pk", named=True) for part in parts]
    pages = [pagination.paginate(rows, cursor, count) for rows in keys]
    rows = sorted({row for each in pages for row in each.items}, reverse=True)
    return [row.pk for row in rows[:count]], len(rows) > count or any(each.next_cursor for each in pages)
