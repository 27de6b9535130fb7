"""The filters that the API's list, the history page and the export share."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet

from escalations.models import Action, Escalation, Kind, State
from escalations.queries import search
from escalations.queries.access import Caller, Member, visible_escalations
from escalations.reports.fields import Fields

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_LOST_PLUS = re.compile(r"(T[\d:.]+) (\d\d:?\d\d)$")
_COLUMNS = {
    "state": "state",
    "task_id": "task__name",
    "agent": "agent__name",
    "queue": "queue__name",
    "kind": "kind",
    "action": "decision__action",
    "decided_by": "decision__decided_by_name",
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
    since: datetime | None = None
    until: datetime | None = None

    @classmethod
    def read(cls, parameters: Mapping[str, Any]) -> "Filters":
        fields = Fields({name: value for name, value in parameters.items() if value})
        filters = cls(
            q=fields.text("q"),
            state=fields.word("state", State.values),
            task_id=fields.text("task_id"),
            agent=fields.text("agent"),
            queue=fields.text("queue"),
            kind=fields.word("kind", Kind.values),
            incident=fields.text("incident"),
            action=fields.word("action", Action.values),
            decided_by=fields.text("decided_by"),
            since=_read_time(fields, "since"),
            until=_read_time(fields, "until", end_of_day=True),
        )
        fields.check()
        return filters


def matching(caller: Caller, filters: Filters) -> QuerySet[Escalation]:
    wanted = {column: value for name, column in _COLUMNS.items() if (value := getattr(filters, name)) is not None}
    escalations = visible_escalations(caller).filter(**wanted)
    if filters.incident:
        # An incident's id is its queue's id and its fingerprint.
        queue_id, _, fingerprint = filters.incident.partition("-")
        if not (re.fullmatch(r"[0-9]{1,18}", queue_id) and fingerprint):
            return escalations.none()
        escalations = escalations.filter(queue_id=int(queue_id), fingerprint=fingerprint)
        if filters.state is None:
            escalations = escalations.filter(state=State.OPEN)
    if filters.q:
        escalations = search.narrow(escalations, filters.q, with_notes=isinstance(caller, Member))
    return escalations


def without_bulk(escalations: QuerySet[Escalation]) -> QuerySet[Escalation]:
    """For a list: what a row shows, without any column that can be megabytes long."""
    return escalations.select_related("queue", "agent", "task", "decision").defer(
        "result_schema", "on_timeout", "extra", "queue__error_lines", "decision__result", "decision__handoff"
    )


def _read_time(fields: Fields, name: str, *, end_of_day: bool = False) -> datetime | None:
    if (text := fields.text(name)) is None:
        return None
    # An offset's "+" that wasn't escaped in the URL arrives as a space.
    fields.values[name] = text = _LOST_PLUS.sub(r"\1+\2", text.strip()[:100])
    moment = fields.time(name)
    if moment and end_of_day and _DATE.fullmatch(text):
        return moment + timedelta(days=1, microseconds=-1)
    return moment
