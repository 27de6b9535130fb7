"""The filters that the API's list, the history page and the export share."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, get_args

from django.db.models import Q, QuerySet

from escalations.accounts.access import Caller, visible_escalations
from escalations.lib.json.fields import Fields
from escalations.lib.redaction import redact_id
from escalations.lib.text import storable
from escalations.models import Action, Agent, Escalation, EscalationQuerySet, Kind, Outcome, Queue, Severity, State, Via
from escalations.search.queries import filter_by_text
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


def matching(caller: Caller | None, filters: Filters) -> EscalationQuerySet:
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
        escalations = escalations.in_incident(filters.incident).filter(state=filters.state or State.OPEN)
    if filters.q:
        escalations = filter_by_text(escalations, filters.q, with_notes=not isinstance(caller, Agent))
    return escalations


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


def _ids(rows: QuerySet[Queue] | QuerySet[Agent]) -> list[int]:
    return list(rows.values_list("pk", flat=True))
