"""The queue: which escalations each view holds, how many, and whether anything has changed."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Count, Func, Max, Q, TextChoices, TextField, Value

from escalations import clock
from escalations.accounts.access import Member, visible_escalations
from escalations.models import Agent, Escalation, EscalationQuerySet, Event, Severity
from escalations.search.queries import filter_by_text

RECENT = timedelta(days=7)
_IN_AN_INCIDENT = Q(waiting_on=None) & ~Q(fingerprint="")

Incident = tuple[int, str]
"""A queue's id and a fingerprint."""


class View(TextChoices):
    OPEN = "open"
    MINE = "mine"
    UNCLAIMED = "unclaimed"
    DECIDED = "decided"
    SNOOZED = "snoozed"
    SUPERVISED = "supervised", "With a supervisor"


@dataclass(frozen=True, slots=True)
class Narrowing:
    q: str = ""
    queue: str = ""
    agent: str = ""
    severity: str = ""
    reason: str = ""
    kind: str = ""
    label: str = ""

    @property
    def splits_incidents(self) -> bool:
        """A row for a part of an incident would stand for members that the operator never saw."""
        return any((self.q, self.agent, self.severity, self.reason, self.label))


class _Label(Func):
    """A label's value. Django's own lookups take a name of digits for an index, and a value of digits for a number."""

    template, arg_joiner = "(%(expressions)s)", " ->> "
    output_field = TextField()

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        template = "(SELECT value FROM json_each(%(expressions)s)"
        return self.as_sql(compiler, connection, template=template, arg_joiner=") WHERE key = ", **extra)


class CaseList:
    """One member's queues at one moment."""

    def __init__(self, member: Member, agents: dict[int, str]) -> None:
        self.member = member
        self.now = clock.now()
        self.agents = agents
        self.open = visible_escalations(member).open()
        # What holds for one member holds for its incident: a later arrival shares its claim, and ends its snooze.
        self.incident_claims = self._claimed_incidents()
        self._conditions = self._views(woken=self._woken_incidents())

    def counts(self) -> dict[str, int]:
        return self.open.aggregate(**{view: Count("pk", filter=held) for view, held in self._conditions.items()})

    def matching(self, view: View, narrowing: Narrowing) -> EscalationQuerySet:
        if view == View.DECIDED:
            rows = visible_escalations(self.member).filter(closed_at__gte=self.now - RECENT)
        else:
            rows = self.open.filter(self._conditions[view])
        return self._narrow(rows, narrowing)

    def _claimed_incidents(self) -> dict[Incident, str]:
        claimed = self.open.filter(_IN_AN_INCIDENT, claim_expires_at__gt=self.now)
        holders = claimed.values_list("queue_id", "fingerprint", "claimed_by__username").distinct()
        return {(queue_id, fingerprint): name for queue_id, fingerprint, name in holders}

    def _woken_incidents(self) -> list[Incident]:
        snoozed = Escalation.objects.open().filter(snoozed_until__gt=self.now).values("fingerprint")
        awake = self.open.filter(_IN_AN_INCIDENT, fingerprint__in=snoozed).exclude(snoozed_until__gt=self.now)
        return list(awake.values_list("queue_id", "fingerprint").distinct())

    def _views(self, woken: list[Incident]) -> dict[str, Q]:
        user, claims = self.member.user, self.incident_claims
        snoozed = Q(snoozed_until__gt=self.now) & ~_members_of(woken)
        awake = Q(waiting_on=None) & ~snoozed
        claimed = Q(claim_expires_at__gt=self.now)
        held = _members_of(incident for incident, holder in claims.items() if holder == user.username)
        return {
            View.OPEN.value: awake,
            View.MINE.value: ~snoozed & ((claimed & Q(claimed_by=user)) | Q(assigned_to=user) | held),
            View.UNCLAIMED.value: awake & ~(claimed | _members_of(claims)),
            View.SNOOZED.value: snoozed,
            View.SUPERVISED.value: Q(waiting_on__isnull=False) & ~snoozed,
        }

    def _narrow(self, rows: EscalationQuerySet, by: Narrowing) -> EscalationQuerySet:
        if by.queue:
            rows = rows.filter(queue_id__in=[queue.pk for queue in self.member.queues if queue.name == by.queue])
        if by.agent:
            rows = rows.filter(agent_id__in=[pk for pk, name in self.agents.items() if name == by.agent])
        if by.severity:
            rows = rows.filter(severity=Severity[by.severity.upper()])
        if by.reason:
            rows = rows.filter(reason=by.reason)
        if by.kind:
            rows = rows.filter(kind=by.kind)
        if by.label:
            rows = _labelled(rows, by.label)
        return filter_by_text(rows, by.q, with_notes=True) if by.q else rows


def _members_of(incidents: Iterable[Incident]) -> Q:
    fingerprints = defaultdict(list)
    for queue_id, fingerprint in incidents:
        fingerprints[queue_id].append(fingerprint)
    members = Q(pk__in=[])
    for queue_id, each in fingerprints.items():
        members |= Q(queue_id=queue_id, fingerprint__in=each, waiting_on=None)
    return members


def _labelled(rows: Any, label: str) -> EscalationQuerySet:
    """`name=value`, or a name alone for any value."""
    name, _, value = (part.strip() for part in label.partition("="))
    rows = rows.alias(label=_Label("labels", Value(name)))
    found: EscalationQuerySet = rows.filter(label=value) if value else rows.filter(label__isnull=False)
    return found


def agents_of(member: Member) -> dict[int, str]:
    return dict(Agent.objects.filter(queue_id__in=member.queue_ids).values_list("pk", "name"))


def latest_event_id() -> int:
    latest: int | None = Event.objects.aggregate(latest=Max("pk"))["latest"]
    return latest or 0


def changed_since(member: Member, event_id: int) -> bool:
    """Reads only the events since the last look, so an idle tab costs the same over any number of rows."""
    return Event.objects.filter(queue_id__in=member.queue_ids, pk__gt=event_id, escalation__isnull=False).exists()
