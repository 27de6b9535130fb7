"""A page of filtered escalations, newest first, using the cheapest index for the filters."""

from typing import Any

from django.db.models import Q

from escalations import clock
from escalations.accounts.access import Caller, Member
from escalations.cases import names
from escalations.cases.actions import deadlines
from escalations.cases.filters import decider_condition, fingerprint_condition, matching, needs_decisions
from escalations.lib.filters import Filters
from escalations.lib.pagination import Page, decode_cursor, paginate
from escalations.models import Escalation, EscalationQuerySet, State
from escalations.models.incident_ids import parse_incident_id, parse_outage_key
from escalations.search import queries as search

_NARROWING_FILTERS = ("queue", "agent", "task_id")


def catch_up(caller: Caller, filters: Filters) -> None:
    """Apply the deadlines without which a list would miss rows. This can raise `Backlog`."""
    queue_ids = caller.queue_ids if isinstance(caller, Member) else [caller.queue_id]
    if not deadlines.catch_up(queue_ids) and needs_decisions(filters):
        narrowing = {name: filters[name] for name in _NARROWING_FILTERS if name in filters}
        deadlines.enforce_among(matching(caller, narrowing))


def page(caller: Caller, filters: Filters, cursor: str | None, limit: int) -> Page[Escalation]:
    """An overdue escalation keeps its place in the list, and is closed first. This can raise `Backlog`."""
    now = clock.now()  # Taken first, so that a list of open escalations contains no closed one.
    stored = _stored_page(caller, filters, cursor, limit)
    return Page(deadlines.enforce_page(stored.items, now), stored.next_cursor)


def _stored_page(caller: Caller, filters: Filters, cursor: str | None, limit: int) -> Page[Escalation]:
    escalations = matching(caller, {name: value for name, value in filters.items() if name != "q"})
    if (candidates := _candidate_ids(filters)) is not None:
        parts = [search.restrict_to(candidates, escalations)]
    else:
        parts = [escalations.filter(part) for part in _indexed_parts(caller)]
    if "q" in filters:
        ids = _search(escalations, parts, filters, isinstance(caller, Member), cursor, limit + 1)
    elif len(parts) == 1:
        return paginate(parts[0].for_list(), cursor, limit)
    else:
        ids, _ = _latest(parts, cursor, limit + 1)
    return paginate(Escalation.objects.filter(pk__in=ids).for_list(), None, limit)


def _candidate_ids(filters: Filters) -> list[int] | None:
    """The ids that match one indexed filter, if there are few. In a million, that takes 23 ms, and a scan 800 ms."""
    incident = parse_incident_id(filters.get("incident", ""))
    conditions = [
        filters.get("task_id") and Q(task__name=filters["task_id"]),
        filters.get("fingerprint") and fingerprint_condition(filters["fingerprint"]),
        incident and _with_key(incident.key),
        filters.get("decided_by") and decider_condition(filters["decided_by"]),
        filters.get("agent") and Q(agent__in=names.agent_ids(filters["agent"])),
        filters.get("state") == State.OPEN and Q(state=State.OPEN),
    ]
    for condition in filter(None, conditions):
        ids = list(Escalation.objects.filter(condition).values_list("pk", flat=True)[: search.SCAN_LIMIT + 1])
        if len(ids) <= search.SCAN_LIMIT:
            return ids
    return None


def _with_key(incident_key: str) -> Q:
    outage_id = parse_outage_key(incident_key)
    return Q(outage=outage_id) if outage_id else Q(fingerprint=incident_key)


def _indexed_parts(caller: Caller) -> list[Q]:
    """Split what the caller may see into conditions that each have an index: 15 ms in a million rather than 5 s."""
    if isinstance(caller, Member):
        return [Q(queue=queue_id) for queue_id in caller.queue_ids]
    return [Q(agent=caller), Q(pk__in=Escalation.objects.in_inbox(caller).values("pk"))]


def _search(
    escalations: EscalationQuerySet,
    parts: list[EscalationQuerySet],
    filters: Filters,
    with_notes: bool,
    cursor: str | None,
    count: int,
) -> list[int]:
    """Try the latest cases, then the index's latest matches, then all its matches, until the page is full."""
    query = filters["q"]
    ids, has_more = _latest(parts, cursor, search.SCAN_LIMIT)
    ids, _ = _latest([search.by_scan(Escalation.objects.filter(pk__in=ids), query, with_notes=with_notes)], None, count)
    if len(ids) == count or not has_more:
        return ids
    until = decode_cursor(cursor)[0] if cursor else filters.get("until")
    matches = search.latest_matches(query, with_notes=with_notes, until=until)
    ids, _ = _latest([search.restrict_to(matches, escalations)], cursor, count)
    if len(ids) == count or len(matches) < search.SCAN_LIMIT:
        return ids
    return _latest([search.by_index(escalations, query, with_notes=with_notes)], cursor, count)[0]


def _latest(parts: list[EscalationQuerySet], cursor: str | None, count: int) -> tuple[list[int], bool]:
    """Return the ids of the newest rows after the cursor, and whether there are more."""
    keys: list[Any] = [part.values_list("created_at", "pk", named=True) for part in parts]
    pages = [paginate(rows, cursor, count) for rows in keys]
    rows = sorted({row for page in pages for row in page.items}, reverse=True)
    return [row.pk for row in rows[:count]], len(rows) > count or any(page.next_cursor for page in pages)
