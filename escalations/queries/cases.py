"""What the case page shows around an escalation that the caller has already been allowed to see."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q, QuerySet

from escalations import clock
from escalations.models import Escalation, Event, Outcome, Role, State, User
from escalations.models.comments import Comment

HISTORY_LENGTH = 100
_EARLIER_READ = 50
_EARLIER_SHOWN = 4


@dataclass(frozen=True, slots=True)
class Claim:
    user: User
    until: datetime


@dataclass(slots=True)
class Precedent:
    """One decision, and how it went each time that it was made."""

    latest: Escalation
    times: int = 0
    worked: int = 0
    failed: int = 0


@dataclass(slots=True)
class Moment:
    """A line of a case's history: a comment, or an event and how often it came in a row."""

    at: datetime
    event: Event | None = None
    comment: Comment | None = None
    times: int = 1


def incident_of(escalation: Escalation) -> QuerySet[Escalation]:
    """The open escalations with its fingerprint. Without one, or while a supervisor has it, it stands alone."""
    if escalation.fingerprint and not escalation.waiting_on_id:
        alike = Q(queue_id=escalation.queue_id, fingerprint=escalation.fingerprint, waiting_on=None)
    else:
        alike = Q(pk=escalation.pk)
    return Escalation.objects.filter(alike, state=State.OPEN)


def claim_on(escalation: Escalation) -> Claim | None:
    """Its incident's claim, which also covers members that arrived after it was made."""
    claimed = incident_of(escalation).filter(claim_expires_at__gt=clock.now())
    held = next(iter(claimed.select_related("claimed_by").only("claimed_by", "claim_expires_at")[:1]), None)
    return Claim(held.claimed_by, held.claim_expires_at) if held and held.claimed_by and held.claim_expires_at else None


def is_snoozed(escalation: Escalation) -> bool:
    """Until its time is up, or another failure joins its incident."""
    now, until = clock.now(), escalation.snoozed_until
    if not escalation.is_open or until is None or until <= now:
        return False
    return not incident_of(escalation).exclude(snoozed_until__gt=now).exists()


def operators_of(queue_id: int) -> QuerySet[User]:
    deciders = Q(memberships__queue_id=queue_id, memberships__role__in=[Role.OPERATOR, Role.ADMIN])
    return User.objects.filter(deciders, is_active=True).order_by("username")


def precedents(escalation: Escalation) -> list[Precedent]:
    """The latest decisions for its fingerprint, those that say the same counted as one."""
    if not escalation.fingerprint:
        return []
    decided = Escalation.objects.filter(
        queue_id=escalation.queue_id, fingerprint=escalation.fingerprint, state=State.DECIDED
    ).exclude(pk=escalation.pk)
    shown = ("action", "message", "decided_by_name", "decided_at")
    rows = decided.select_related("decision").only("public_id", "outcome", *(f"decision__{name}" for name in shown))
    found: dict[tuple[str, ...], Precedent] = {}
    for earlier in rows.order_by("-pk")[:_EARLIER_READ]:
        decision = earlier.decision
        precedent = found.setdefault((decision.action, decision.message), Precedent(earlier))
        precedent.times += 1
        precedent.worked += earlier.outcome == Outcome.WORKED
        precedent.failed += earlier.outcome == Outcome.FAILED
    return list(found.values())[:_EARLIER_SHOWN]


def history(escalation: Escalation) -> list[Moment]:
    """Oldest first. Comments are read apart, so that an agent that keeps failing can't push them out."""
    moments: list[Moment] = []
    for event in escalation.events.exclude(type="escalation.commented").order_by("-pk")[:HISTORY_LENGTH]:
        later = moments[-1].event if moments else None
        if later and later.type == event.type == "escalation.joined":
            moments[-1].times += 1
        else:
            moments.append(Moment(event.at, event=event))
    comments = escalation.comments.select_related("author").order_by("-pk")[:HISTORY_LENGTH]
    moments += [Moment(comment.created_at, comment=comment) for comment in comments]
    return sorted(moments, key=lambda moment: moment.at, reverse=True)[::-1]
