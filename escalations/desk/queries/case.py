"""What the case page shows around an escalation that the caller has already been allowed to see."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q, QuerySet
from django.db.models.functions import Length

from escalations.accounts.access import Member
from escalations.events.types import EventType
from escalations.models import Agent, Attempt, BriefRevision, Escalation, Event, Outcome, State, Transcript, User
from escalations.models.escalations import Comment
from escalations.models.retention import Erasure

HISTORY_LENGTH = 100
_EARLIER_READ = 50
_EARLIER_SHOWN = 4

_LATEST = 10
_MAX_LENGTH = 200_000

_MOST_EVENTS = 300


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
    for event in escalation.events.exclude(type=EventType.COMMENTED).order_by("-pk")[:HISTORY_LENGTH]:
        later = moments[-1].event if moments else None
        if later and later.type == event.type == EventType.JOINED:
            moments[-1].times += 1
        else:
            moments.append(Moment(event.at, event=event))
    comments = escalation.comments.select_related("author").order_by("-pk")[:HISTORY_LENGTH]
    moments += [Moment(comment.created_at, comment=comment) for comment in comments]
    return sorted(moments, key=lambda moment: moment.at, reverse=True)[::-1]


def latest_revisions(escalation: Escalation) -> list[BriefRevision]:
    """Oldest first, up to the one that it asks about or that its decision carries. Huge ones are left out."""
    decision = getattr(escalation, "decision", None)
    last = decision.brief if decision and decision.brief else escalation.brief
    revisions = BriefRevision.objects.filter(
        task_id=escalation.task_id, number__range=(last.number - _LATEST, last.number)
    )
    return list(revisions.alias(length=Length("content")).filter(length__lte=_MAX_LENGTH).order_by("number"))


def latest_results(escalation: Escalation, up_to: int) -> list[Attempt]:
    attempts = Attempt.objects.filter(task_id=escalation.task_id, number__range=(up_to - _LATEST, up_to), failed=True)
    small = attempts.alias(length=Length("result")).filter(length__lte=_MAX_LENGTH)
    return list(small.only("number", "result").order_by("number"))


def visible_transcripts(member: Member) -> QuerySet[Transcript]:
    return Transcript.objects.filter(task__queue_id__in=member.queue_ids).select_related("task", "escalation")


def transcript_of(escalation: Escalation) -> Transcript | None:
    """Its latest, or else the last that a try leading up to it brought."""
    leading_up = Q(escalation=None, created_at__lte=escalation.created_at)
    ids = Transcript.objects.filter(Q(escalation=escalation) | leading_up, task_id=escalation.task_id).values("pk")
    # In a subquery, so that the database sorts ids and not whole transcripts.
    return Transcript.objects.filter(pk__in=ids.order_by("-pk")[:1]).first()


@dataclass(frozen=True, slots=True)
class Decider:
    """Whoever decided, as they are today."""

    name: str
    has_left: bool = False


def decider_now(escalation: Escalation) -> Decider | None:
    decision = escalation.decision
    if decision.decided_by_id is None:
        return None
    if decision.decided_by_type == "operator" and (user := User.objects.filter(pk=decision.decided_by_id).first()):
        return Decider(user.username, has_left=not user.memberships.filter(queue=escalation.queue_id).exists())
    if decision.decided_by_type == "supervisor" and (agent := Agent.objects.filter(pk=decision.decided_by_id).first()):
        return Decider(agent.name)
    return None


def last_attempt_shown(escalation: Escalation) -> int:
    return (
        escalation.decision.last_attempt_seen if escalation.state == State.DECIDED else attempts_by_closing(escalation)
    )


def attempts_by_closing(escalation: Escalation) -> int:
    before = escalation.task.attempts.filter(created_at__lte=escalation.closed_at).order_by("-number")
    return before.values_list("number", flat=True).first() or 0


def erasure_of(escalation: Escalation) -> Erasure | None:
    return Erasure.objects.filter(task=escalation.task_id).select_related("event").first()


def events_of(escalation: Escalation) -> list[Event]:
    """Without the attempts that joined it, which may be hundreds and are shown as attempts."""
    events = escalation.events.exclude(type=EventType.JOINED).select_related("seal")
    return list(events.order_by("-pk")[:_MOST_EVENTS])[::-1]
