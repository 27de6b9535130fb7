"""The case list: the escalations in each view, their counts, and whether anything has changed."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta

from django.db.models import Count, Exists, Max, Q, TextChoices

from escalations import clock
from escalations.accounts.access import Member, visible_escalations
from escalations.cases.filters import apply_filters
from escalations.cases.queries import own_snoozes, without_own_holds
from escalations.events.types import EventType
from escalations.lib.filters import Filters
from escalations.models import Escalation, EscalationQuerySet, Event
from escalations.models.incident_ids import incident_key, parse_outage_key
from escalations.reminders.queries import shown_to

RECENT = timedelta(days=7)
_IN_AN_INCIDENT = Q(waiting_on=None) & ~Q(fingerprint="")

Incident = tuple[int, str]
"""A queue's id, and a fingerprint or an outage's key."""


class View(TextChoices):
    OPEN = "open"
    MINE = "mine"
    UNCLAIMED = "unclaimed"
    DECIDED = "decided"
    SNOOZED = "snoozed"
    SUPERVISED = "supervised", "With a supervisor"


class CaseList:
    """A member's case list at one moment."""

    def __init__(self, member: Member) -> None:
        self.member = member
        self.now = clock.now()
        self.open = without_own_holds(visible_escalations(member).open(), member.user)
        # Claims and snoozes apply to a whole incident: a new escalation shares its claim, and ends its snooze.
        self.incident_claims = self._claimed_incidents()
        self._conditions = self._views(woken=self._woken_incidents())

    def counts(self) -> dict[str, int]:
        return self.open.aggregate(**{view: Count("pk", filter=where) for view, where in self._conditions.items()})

    def matching(self, view: View, filters: Filters) -> EscalationQuerySet:
        if view == View.DECIDED:
            rows = visible_escalations(self.member).filter(closed_at__gte=self.now - RECENT)
        else:
            rows = self.open.filter(self._conditions[view])
        return apply_filters(rows, filters, with_notes=True)

    def _claimed_incidents(self) -> dict[Incident, str]:
        claimed = self.open.filter(_IN_AN_INCIDENT, claim_expires_at__gt=self.now)
        holders = claimed.values_list("queue_id", "fingerprint", "outage", "claimed_by__username").distinct()
        return {_incident(queue_id, fingerprint, outage_id): name for queue_id, fingerprint, outage_id, name in holders}

    def _woken_incidents(self) -> list[Incident]:
        snoozed = Escalation.objects.open().filter(snoozed_until__gt=self.now)
        by_error = self.open.filter(_IN_AN_INCIDENT, fingerprint__in=snoozed.values("fingerprint"), outage=None)
        # With a filter on the queue, this would scan all its open escalations.
        by_outage = Escalation.objects.open().filter(outage__in=snoozed.values("outage"))
        first, second = (
            each.exclude(snoozed_until__gt=self.now).values_list("queue_id", "fingerprint", "outage")
            for each in (by_error, without_own_holds(by_outage, self.member.user))
        )
        return list({_incident(*row) for row in first.union(second)})

    def _views(self, woken: list[Incident]) -> dict[str, Q]:
        user = self.member.user
        claims = self.incident_claims
        snoozed = (Q(snoozed_until__gt=self.now) & ~_members_of(woken)) | own_snoozes(user)
        awake = Q(waiting_on=None) & ~snoozed
        claimed = Q(claim_expires_at__gt=self.now)
        my_incidents = _members_of(incident for incident, holder in claims.items() if holder == user.username)
        return {
            View.OPEN.value: awake,
            View.MINE.value: ~snoozed & ((claimed & Q(claimed_by=user)) | Q(assigned_to=user) | my_incidents),
            View.UNCLAIMED.value: awake & ~(claimed | _members_of(claims)),
            View.SNOOZED.value: snoozed,
            View.SUPERVISED.value: Q(waiting_on__isnull=False) & ~snoozed,
        }


def _incident(queue_id: int, fingerprint: str, outage_id: int | None) -> Incident:
    return queue_id, incident_key(fingerprint, outage_id)


def _members_of(incidents: Iterable[Incident]) -> Q:
    fingerprints = defaultdict(list)
    outage_ids = []
    for queue_id, key in incidents:
        if outage_id := parse_outage_key(key):
            outage_ids.append(outage_id)
        else:
            fingerprints[queue_id].append(key)
    members = Q(outage__in=outage_ids)
    for queue_id, in_queue in fingerprints.items():
        members |= Q(queue_id=queue_id, fingerprint__in=in_queue, outage=None, waiting_on=None)
    return members


def latest_event_id() -> int:
    latest: int | None = Event.objects.aggregate(latest=Max("pk"))["latest"]
    return latest or 0


def latest_event_and_reminder(member: Member) -> tuple[int, bool]:
    """The latest event's id, and whether the member has a reminder. Every refresh needs both, so they share a query."""
    latest = Event.objects.order_by("-pk").values_list("pk", Exists(shown_to(member.user)))
    return latest.first() or (0, False)


def changed_since(member: Member, event_id: int) -> bool:
    """Reads only newer events, so an idle tab costs the same however long the list is."""
    newer = Event.objects.filter(queue_id__in=member.queue_ids, pk__gt=event_id)
    return newer.exclude(type=EventType.ATTEMPT_REPORTED).exists()
