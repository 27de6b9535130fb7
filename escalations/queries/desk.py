"""The queue: which escalations each view holds, how many, and whether anything has changed."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Count, Max, Q, QuerySet, TextChoices
from django.db.models.fields.json import KeyTextTransform

from escalations import clock
from escalations.models import Agent, Escalation, Event, Severity, State
from escalations.queries import search
from escalations.queries.access import Member, visible_escalations

RECENT = timedelta(days=7)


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


class Desk:
    """One member's queues at one moment."""

    def __init__(self, member: Member) -> None:
        self.member = member
        self.now = clock.now()
        self.agents = dict(Agent.objects.filter(queue_id__in=member.queue_ids).values_list("pk", "name"))
        self.open = visible_escalations(member).filter(state=State.OPEN)
        claimed = self.open.filter(claim_expires_at__gt=self.now, waiting_on=None).exclude(fingerprint="")
        holders = claimed.values_list("queue_id", "fingerprint", "claimed_by__username").distinct()
        self.incident_claims = {(queue_id, fingerprint): name for queue_id, fingerprint, name in holders}

    def counts(self) -> dict[str, int]:
        return self.open.aggregate(**{view: Count("pk", filter=held) for view, held in self._conditions().items()})

    def matching(self, view: View, narrowing: Narrowing) -> QuerySet[Escalation]:
        if view == View.DECIDED:
            rows = visible_escalations(self.member).filter(closed_at__gte=self.now - RECENT)
        else:
            rows = self.open.filter(self._conditions()[view])
        return self._narrow(rows, narrowing)

    def _conditions(self) -> dict[str, Q]:
        user, snoozed = self.member.user, Q(snoozed_until__gt=self.now)
        awake = Q(waiting_on=None) & ~snoozed
        claimed = Q(claim_expires_at__gt=self.now)
        mine = (claimed & Q(claimed_by=user)) | Q(assigned_to=user) | self._in_claimed_incident(user.username)
        return {
            View.OPEN.value: awake,
            View.MINE.value: ~snoozed & mine,
            View.UNCLAIMED.value: awake & ~(claimed | self._in_claimed_incident()),
            View.SNOOZED.value: snoozed,
            View.SUPERVISED.value: Q(waiting_on__isnull=False) & ~snoozed,
        }

    def _in_claimed_incident(self, by: str | None = None) -> Q:
        """Members that arrived after their incident was claimed carry no claim of their own."""
        fingerprints = defaultdict(list)
        for (queue_id, fingerprint), holder in self.incident_claims.items():
            if by in (None, holder):
                fingerprints[queue_id].append(fingerprint)
        members = (Q(queue_id=queue, fingerprint__in=each, waiting_on=None) for queue, each in fingerprints.items())
        return Q(*members, _connector=Q.OR)

    def _narrow(self, rows: QuerySet[Escalation], by: Narrowing) -> QuerySet[Escalation]:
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
        return search.narrow(rows, by.q, with_notes=True) if by.q else rows


def _labelled(rows: QuerySet[Escalation], label: str) -> QuerySet[Escalation]:
    """`name=value`, or a name alone for any value."""
    name, _, value = (part.strip() for part in label.partition("="))
    if not value:
        return rows.filter(labels__has_key=name)
    return rows.alias(label=KeyTextTransform(name, "labels")).filter(label=value)


def latest_event_id() -> int:
    latest: int | None = Event.objects.aggregate(latest=Max("pk"))["latest"]
    return latest or 0


def changed_since(member: Member, event_id: int) -> bool:
    """Reads only the events since the last look, so an idle tab costs the same over any number of rows."""
    return Event.objects.filter(queue_id__in=member.queue_ids, pk__gt=event_id, escalation__isnull=False).exists()
