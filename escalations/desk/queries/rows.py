"""The case list's rows: by severity, then oldest first, with one row for each incident or outage."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db.models import Case, Count, F, Func, IntegerField, Max, Min, Q, QuerySet, Value, When

from escalations.approvals.queries import Standing, get_standing
from escalations.cases.queries import snoozed_for
from escalations.desk.queries.case_list import CaseList, View
from escalations.incidents.queries import error_headline
from escalations.lib import pagination
from escalations.lib.exceptions import Invalid
from escalations.lib.filters import Filters
from escalations.models import Escalation, EscalationQuerySet, Severity
from escalations.models.outages import Outage

PAGE_SIZE = 30
BARS = 16
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
_INCIDENT = ("queue_id", "fingerprint")
_COLUMNS = (
    *("public_id", "kind", "state", "summary", "severity", "fingerprint", "outcome", "waiting_on", "facts"),
    *("created_at", "closed_at", "claim_expires_at", "snoozed_until", "claimed_by__username", "assigned_to__username"),
    *("queue__name", "agent__name", "task__name", "task__attempt_count", "held_until"),
    *("last_waited_at", "waiting_until", "parked_at", "has_callback", "fetched_at", "task__state"),
    *("approvals_required", "approver_ids"),
    *("outage__dependency_name", "outage__state", "outage__pages_at", "outage__is_paged", "outage__ended_at"),
)


@dataclass(slots=True)
class Row:
    escalation: Escalation
    """For an incident, its oldest."""
    level: int
    deadline_at: datetime | None = None
    count: int = 1
    last_at: datetime | None = None
    last_pk: int = 0
    incident_id: str = ""
    outage: Outage | None = None
    """Set if the row stands for all that an outage holds."""
    claimed_by: str = ""
    snoozed_until: datetime | None = None
    agents: Counter[str] = field(default_factory=Counter)
    arrivals: list[int] = field(default_factory=lambda: [0] * BARS)

    @property
    def severity(self) -> str:
        return str(Severity(self.level).label)

    @property
    def standing(self) -> Standing | None:
        return get_standing(self.escalation, for_list=True)

    @property
    def needs_person(self) -> bool:
        outage = self.escalation.outage
        return outage is None or outage.is_paged or self.level == Severity.CRITICAL

    @property
    def busiest_agent(self) -> str:
        return min(self.agents, key=lambda name: (-self.agents[name], name), default=self.escalation.agent.name)


@dataclass(frozen=True, slots=True)
class Rows:
    items: list[Row]
    next_cursor: str | None


class _Interval(Func):
    """The index of the interval in which an escalation opened, among `BARS` equal ones from `start` to `end`."""

    template = "floor((date_part('epoch', %(expressions)s) - %(start)f) / %(span)f)::integer"
    output_field = IntegerField()

    def __init__(self, start: datetime, end: datetime) -> None:
        super().__init__("created_at", start=start.timestamp(), span=max((end - start).total_seconds(), 1) / BARS)

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        template = "CAST(((julianday(%(expressions)s) - 2440587.5) * 86400 - %(start)f) / %(span)f AS integer)"
        return self.as_sql(compiler, connection, template=template, **extra)


def page_of_rows(case_list: CaseList, view: View, filters: Filters, cursor: str = "") -> Rows:
    matching = case_list.matching(view, filters)
    if view == View.DECIDED:
        closed = _with_columns(matching, "call_edited", "decision__action").select_related("decision")
        page = pagination.paginate(closed, cursor, PAGE_SIZE, by="closed_at")
        return Rows([Row(escalation, escalation.severity) for escalation in page.items], page.next_cursor)
    # Other filters can match part of an incident, whose row would then stand for cases that the operator never saw.
    grouped = view != View.SUPERVISED and filters.keys() <= {"queue", "kind"}
    # Labels aren't in the index that grouping scans. Stopping after a page, by label, takes 1 ms rather than 47.
    ordered = _singles(matching) if "label" in filters else _groups(matching, grouped)
    groups = list(_after(ordered, cursor)[: PAGE_SIZE + 1])
    on_page = groups[:PAGE_SIZE]
    escalations = _with_columns(Escalation.objects.all())
    if any(group["count"] > 1 for group in on_page):
        escalations = escalations.annotate(headline=error_headline())
    oldest = escalations.in_bulk([group["first_pk"] for group in on_page])
    rows = [_row(case_list, oldest[group["first_pk"]], group, grouped) for group in on_page]
    _add_arrivals([row for row in rows if row.count > 1 and not row.outage], matching, case_list.now)
    return Rows(rows, _cursor(on_page[-1]) if len(groups) > PAGE_SIZE else None)


def _groups(matching: EscalationQuerySet, grouped: bool) -> QuerySet[Escalation, dict[str, Any]]:
    alone = Case(When(Q(fingerprint="") | Q(waiting_on__isnull=False), then=F("pk"))) if grouped else F("pk")
    error = Case(When(outage=None, then=F("fingerprint")))  # An outage is one row, whatever its errors.
    groups = matching.values("queue_id", "outage", error=error, alone=alone).annotate(
        count=Count("pk"),
        level=Max("severity"),
        first_at=Min("created_at"),
        last_at=Max("created_at"),
        first_pk=Min("pk"),
        last_pk=Max("pk"),
        due_at=Min("deadline_at"),
    )
    return groups.order_by("-level", "first_at", "first_pk")


def _singles(matching: EscalationQuerySet) -> QuerySet[Escalation, Any]:
    """Like `_groups`, with one escalation in each. Without an aggregate, the database can stop after a page."""
    singles = matching.values(
        count=Value(1),
        level=F("severity"),
        first_at=F("created_at"),
        last_at=F("created_at"),
        first_pk=F("pk"),
        last_pk=F("pk"),
        due_at=F("deadline_at"),
    )
    return singles.order_by("-level", "first_at", "first_pk")


def _with_columns(escalations: EscalationQuerySet, *more: str) -> EscalationQuerySet:
    return escalations.select_related("queue", "agent", "task", "claimed_by", "assigned_to", "outage").only(
        *_COLUMNS, *more
    )


def _row(case_list: CaseList, escalation: Escalation, group: dict[str, Any], grouped: bool) -> Row:
    row = Row(escalation, group["level"], group["due_at"], group["count"], group["last_at"], group["last_pk"])
    is_restricted = escalation.approvals_required is not None
    row.snoozed_until = snoozed_for(escalation, case_list.member.user) if is_restricted else escalation.snoozed_until
    if escalation.is_claimed and escalation.claimed_by:
        row.claimed_by = escalation.claimed_by.username
    if escalation.fingerprint and not escalation.waiting_on_id:
        row.claimed_by = case_list.incident_claims.get((escalation.queue_id, escalation.incident_key), "")
        row.incident_id = escalation.incident_id if grouped else ""
        row.outage = escalation.outage if grouped else None
    return row


def _add_arrivals(incidents: list[Row], matching: EscalationQuerySet, now: datetime) -> None:
    """Count each incident's escalations by agent, and by interval from its first to now."""
    if not incidents:
        return
    rows = {(row.escalation.queue_id, row.escalation.fingerprint): row for row in incidents}
    members = matching.filter(fingerprint__in={fingerprint for _, fingerprint in rows}, outage=None, waiting_on=None)
    spans = (
        When(fingerprint=fingerprint, queue_id=queue_id, then=_Interval(row.escalation.created_at, now))
        for (queue_id, fingerprint), row in rows.items()
    )
    # Two queries, because one would return a row for each agent in each interval.
    for queue_id, fingerprint, span, count in members.values_list(*_INCIDENT, Case(*spans)).annotate(Count("pk")):
        if row := rows.get((queue_id, fingerprint)):
            row.arrivals[max(0, min(BARS - 1, span))] += count
    for queue_id, fingerprint, agent, count in members.values_list(*_INCIDENT, "agent__name").annotate(Count("pk")):
        if row := rows.get((queue_id, fingerprint)):
            row.agents[agent] = count


def _cursor(group: dict[str, Any]) -> str:
    return f"{group['level']}.{(group['first_at'] - _EPOCH) // _TICK}.{group['first_pk']}"


def _after(groups: QuerySet[Escalation, dict[str, Any]], cursor: str) -> QuerySet[Escalation, dict[str, Any]]:
    if not cursor:
        return groups
    try:
        level, ticks, pk = map(int, cursor.split("."))
        moment = _EPOCH + ticks * _TICK
    except (ValueError, OverflowError):
        raise Invalid.at("/cursor", "That page of the case list doesn't exist.") from None
    later = Q(first_at__gt=moment) | Q(first_at=moment, first_pk__gt=pk)
    return groups.filter(Q(level__lt=level) | (Q(level=level) & later))
