"""Queries for the case page. The caller has already checked access to the escalation."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Q
from django.db.models.functions import Length

from escalations.events.types import EventType
from escalations.models import Agent, Attempt, BriefRevision, Escalation, Event, FollowUp, Transcript, User
from escalations.models.escalations import Comment

_MAX_HISTORY = 100
_MAX_EVENTS = 300
_LOOKBACK = 10  # Revisions or attempts.
MAX_JSON_LENGTH = 200_000


@dataclass(slots=True)
class HistoryItem:
    """A comment, or an event and how many times in a row it occurred."""

    at: datetime
    event: Event | None = None
    comment: Comment | None = None
    times: int = 1


def history(escalation: Escalation) -> list[HistoryItem]:
    """Oldest first. Comments are queried separately, so that repeated failures can't push them out."""
    items: list[HistoryItem] = []
    for event in escalation.events.exclude(type=EventType.COMMENTED).order_by("-pk")[:_MAX_HISTORY]:
        later = items[-1].event if items else None
        if later and later.type == event.type == EventType.JOINED:
            items[-1].times += 1
        else:
            items.append(HistoryItem(event.at, event=event))
    comments = escalation.comments.select_related("author").order_by("-pk")[:_MAX_HISTORY]
    items += [HistoryItem(comment.created_at, comment=comment) for comment in comments]
    return sorted(items, key=lambda item: item.at, reverse=True)[::-1]


def latest_follow_up(escalation: Escalation) -> FollowUp | None:
    return escalation.follow_ups.select_related("brief").last()


def later_questions(escalation: Escalation) -> list[str]:
    """The last few questions that joining reports asked, newest first."""
    recent = escalation.follow_ups.exclude(question="").order_by("-pk").values_list("question", flat=True)[:_LOOKBACK]
    questions = list(dict.fromkeys(recent))
    return questions[:-1] if questions[-1:] == [escalation.question] else questions


def latest_revisions(escalation: Escalation, shown: BriefRevision) -> list[BriefRevision]:
    """Oldest first, up to the decision's brief or else the one shown. Huge revisions are skipped."""
    decision = getattr(escalation, "decision", None)
    last = decision.brief if decision and decision.brief else shown
    revisions = BriefRevision.objects.filter(
        task_id=escalation.task_id, number__range=(last.number - _LOOKBACK, last.number)
    )
    return list(revisions.alias(length=Length("content")).filter(length__lte=MAX_JSON_LENGTH).order_by("number"))


def latest_results(escalation: Escalation, up_to: int) -> list[Attempt]:
    attempts = Attempt.objects.filter(task_id=escalation.task_id, number__range=(up_to - _LOOKBACK, up_to), failed=True)
    small = attempts.alias(length=Length("result")).filter(length__lte=MAX_JSON_LENGTH)
    return list(small.only("number", "result").order_by("number"))


def latest_transcript(escalation: Escalation) -> Transcript | None:
    """Return the escalation's latest transcript, or else the last from an attempt before it."""
    earlier = Q(escalation=None, created_at__lte=escalation.created_at)
    ids = Transcript.objects.filter(Q(escalation=escalation) | earlier, task_id=escalation.task_id).values("pk")
    # In a subquery, so that the database sorts ids and not whole transcripts.
    return Transcript.objects.filter(pk__in=ids.order_by("-pk")[:1]).first()


def current_decider(escalation: Escalation) -> dict[str, Any]:
    """Return the current `name` of whoever decided, and whether a person `has_left` the queue."""
    pk = escalation.decision.decided_by_id
    kind = escalation.decision.decided_by_type
    if pk and kind == "operator" and (user := User.objects.filter(pk=pk).first()):
        return {"name": user.username, "has_left": not user.memberships.filter(queue=escalation.queue_id).exists()}
    if pk and kind == "supervisor" and (agent := Agent.objects.filter(pk=pk).first()):
        return {"name": agent.name}
    return {}


def last_attempt_before_closing(escalation: Escalation) -> int:
    before = escalation.task.attempts.filter(created_at__lte=escalation.closed_at).order_by("-number")
    return before.values_list("number", flat=True).first() or 0


def latest_events(escalation: Escalation) -> list[Event]:
    """Oldest first, without `joined` events: there may be hundreds, and the timeline shows those attempts."""
    events = escalation.events.exclude(type=EventType.JOINED).select_related("seal")
    return list(events.order_by("-pk")[:_MAX_EVENTS])[::-1]
