"""The filters that the API's list, the history page and the export share."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, get_args

from django.db.models import Q, QuerySet

from escalations.documents.redaction import redact_id
from escalations.documents.text import storable
from escalations.models import Action, Agent, Escalation, Kind, Outcome, Queue, Severity, State, Via
from escalations.queries import cursors, search
from escalations.queries.access import Caller, Member, visible_escalations
from escalations.reports.fields import Fields
from escalations.triage.types import ErrorClass

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_LOST_PLUS = re.compile(r"(T[\d:.]+) (\d\d:?\d\d)$")
DECIDERS = ("operator", "supervisor", "rule", "deadline")
_COLUMNS = {
    "state": "state",
    "task_id": "task__name",
    "kind": "kind",
    "action": "decision__action",
    "decided_by": "decision__decided_by_name",
    "decided_by_type": "decision__decided_by_type",
    "via": "decision__via",
    "outcome": "outcome",
    "reason": "reason",
    "error_class": "error_class",
    "fingerprint": "fingerprint",
    "since": "created_at__gte",
    "until": "created_at__lte",
}


@dataclass(frozen=True, slots=True)
class Filters:
    q: str | None = None
    state: str | None = None
    task_id: str | None = None
    agent: str | None = None
    queue: str | None = None
    kind: str | None = None
    incident: str | None = None
    action: str | None = None
    decided_by: str | None = None
    decided_by_type: str | None = None
    via: str | None = None
    outcome: str | None = None
    reason: str | None = None
    error_class: str | None = None
    fingerprint: str | None = None
    severity: str | None = None
    claimed: bool | None = None
    without_person: bool | None = None
    since: datetime | None = None
    until: datetime | None = None

    @classmethod
    def read(cls, parameters: Mapping[str, Any]) -> "Filters":
        fields = Fields({name: value for name, value in parameters.items() if value})
        filters = cls(
            q=fields.text("q"),
            state=fields.word("state", State.values),
            task_id=redact_id(fields.text("task_id") or "") or None,
            agent=fields.text("agent"),
            queue=fields.text("queue"),
            kind=fields.word("kind", Kind.values),
            incident=fields.text("incident"),
            action=fields.word("action", Action.values),
            decided_by=fields.text("decided_by"),
            decided_by_type=fields.word("decided_by_type", DECIDERS),
            via=fields.word("via", Via.values),
            outcome=fields.word("outcome", Outcome.values),
            reason=_read_code(fields, "reason"),
            error_class=fields.word("error_class", get_args(ErrorClass)),
            fingerprint=_read_code(fields, "fingerprint"),
            severity=fields.word("severity", [str(label) for label in Severity.labels]),
            claimed=fields.boolean("claimed"),
            without_person=fields.boolean("without_person"),
            since=read_time(fields, "since"),
            until=read_time(fields, "until", end_of_day=True),
        )
        fields.check()
        return filters


def page(caller: Caller, filters: Filters, cursor: str | None, limit: int) -> cursors.Page[Escalation]:
    """Newest first, and without the bulk."""
    escalations = matching(caller, replace(filters, q=None))
    if (few := _few_ids(filters)) is not None:
        parts = [search.among(few, escalations)]
    else:
        parts = [escalations.filter(part) for part in _parts(caller)]
    if filters.q:
        ids = _search(escalations, parts, filters, isinstance(caller, Member), cursor, limit + 1)
    elif len(parts) == 1:
        return cursors.newest_first(without_bulk(parts[0]), cursor, limit)
    else:
        ids, _ = _latest(parts, cursor, limit + 1)
    return cursors.newest_first(without_bulk(Escalation.objects.filter(pk__in=ids)), None, limit)


def matching(caller: Caller | None, filters: Filters) -> QuerySet[Escalation]:
    """With no caller it is the command line, which sees every queue."""
    wanted = {column: value for name, column in _COLUMNS.items() if (value := getattr(filters, name)) is not None}
    escalations = (visible_escalations(caller) if caller else Escalation.objects).filter(**wanted)
    # By id, so that the database can walk the queue's or the agent's index.
    if filters.queue:
        escalations = escalations.filter(queue__in=_ids(Queue.objects.filter(name=filters.queue)))
    if filters.agent:
        escalations = escalations.filter(agent__in=_ids(Agent.objects.filter(name=filters.agent)))
    if filters.severity:
        escalations = escalations.filter(severity=Severity[filters.severity.upper()])
    if filters.claimed is not None:
        escalations = escalations.filter(first_claimed_at__isnull=not filters.claimed)
    if filters.without_person is not None:
        by_person = Q(decision__decided_by_type="operator")
        escalations = escalations.exclude(state=State.OPEN).filter(~by_person if filters.without_person else by_person)
    if filters.incident:
        escalations = _in_incident(escalations, filters.incident, filters.state or State.OPEN)
    if filters.q:
        escalations = search.narrow(escalations, filters.q, with_notes=not isinstance(caller, Agent))
    return escalations


def without_bulk(escalations: QuerySet[Escalation]) -> QuerySet[Escalation]:
    """For a list: what a row shows, without any column that can be megabytes long."""
    return escalations.select_related("queue", "agent", "task", "decision").defer(
        "result_schema", "on_timeout", "extra", "queue__error_lines", "decision__result", "decision__handoff"
    )


def read_time(fields: Fields, name: str, *, end_of_day: bool = False) -> datetime | None:
    if (text := fields.text(name)) is None:
        return None
    # An offset's "+" that wasn't escaped in the URL arrives as a space.
    fields.values[name] = text = _LOST_PLUS.sub(r"\1+\2", text.strip()[:100])
    moment = fields.time(name)
    if moment and end_of_day and _DATE.fullmatch(text):
        return moment + timedelta(days=1, microseconds=-1)
    return moment


def _read_code(fields: Fields, name: str) -> str | None:
    text = fields.text(name)
    return storable(text.strip().lower()) if text else None


def _in_incident(escalations: QuerySet[Escalation], incident: str, state: str) -> QuerySet[Escalation]:
    """An incident's id is its queue's id and its fingerprint."""
    queue_id, _, fingerprint = storable(incident).partition("-")
    if not (re.fullmatch(r"[0-9]{1,18}", queue_id) and fingerprint):
        return escalations.none()
    return escalations.filter(queue_id=int(queue_id), fingerprint=fingerprint, state=state)


def _ids(rows: QuerySet[Queue] | QuerySet[Agent]) -> list[int]:
    return list(rows.values_list("pk", flat=True))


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
            ids = list(Escalation.objects.filter(condition).values_list("pk", flat=True)[: search.FEW + 1])
            if len(ids) <= search.FEW:
                return ids
    return None


def _parts(caller: Caller) -> list[Q]:
    """What the caller sees, in parts that each have an index."""
    if isinstance(caller, Member):
        return [Q(queue=queue_id) for queue_id in caller.queue_ids]
    waiting = Escalation.objects.filter(state=State.OPEN, waiting_on=caller, waiting_on_until__isnull=False)
    return [Q(agent=caller), Q(pk__in=waiting.values("pk"))]


def _search(
    whole: QuerySet[Escalation],
    parts: list[QuerySet[Escalation]],
    filters: Filters,
    with_notes: bool,
    cursor: str | None,
    count: int,
) -> list[int]:
    """The cheapest way that fills the page: the latest few cases, then the latest few matches, then every match."""
    search.starting.send(None)
    query = filters.q or ""
    ids, more = _latest(parts, cursor, search.FEW)
    ids, _ = _latest(
        [search.by_reading(Escalation.objects.filter(pk__in=ids), query, with_notes=with_notes)], None, count
    )
    if len(ids) == count or not more:
        return ids
    until = cursors.decode(cursor)[0] if cursor else filters.until
    matches = search.latest_matches(query, with_notes=with_notes, until=until)
    ids, _ = _latest([search.among(matches, whole)], cursor, count)
    if len(ids) == count or len(matches) < search.FEW:
        return ids
    return _latest([search.by_index(whole, query, with_notes=with_notes)], cursor, count)[0]


def _latest(parts: list[QuerySet[Escalation]], cursor: str | None, count: int) -> tuple[list[int], bool]:
    """The ids of the newest after the cursor, and whether there are more."""
    keys: list[Any] = [part.values_list("created_at", "pk", named=True) for part in parts]
    pages = [cursors.newest_first(rows, cursor, count) for rows in keys]
    rows = sorted({row for each in pages for row in each.items}, reverse=True)
    return [row.pk for row in rows[:count]], len(rows) > count or any(each.next_cursor for each in pages)
