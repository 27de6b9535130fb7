"""Queries for the case page. The caller has already checked access to the escalation."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet
from django.db.models.functions import Length

from escalations.cases.briefs import get_call
from escalations.events.types import EventType
from escalations.models import Agent, Attempt, BriefRevision, Escalation, Event, FollowUp, Kind, User
from escalations.models.escalations import Comment

_MAX_HISTORY = 100
_MAX_EVENTS = 300
_MAX_PRINTED_COMMENTS = 1_000
_LOOKBACK = 10  # Revisions or attempts.
MAX_JSON_LENGTH = 200_000

_Row = TypeVar("_Row", Comment, Event)


@dataclass(frozen=True, slots=True)
class Latest(Generic[_Row]):
    """The end of a list, oldest first, and the number of rows before it."""

    items: list[_Row]
    earlier: int


@dataclass(slots=True)
class HistoryItem:
    """A comment, or an event and how many times in a row it occurred."""

    at: datetime
    event: Event | None = None
    comment: Comment | None = None
    times: int = 1


@dataclass(frozen=True, slots=True)
class History:
    items: list[HistoryItem]
    earlier_events: int
    earlier_comments: int


def history(escalation: Escalation) -> History:
    """Oldest first. Comments are queried separately, so that repeated failures can't push them out."""
    events = _latest(escalation.events.exclude(type=EventType.COMMENTED), _MAX_HISTORY)
    comments = _latest(all_comments(escalation), _MAX_HISTORY)
    items: list[HistoryItem] = []
    for event in reversed(events.items):
        later = items[-1].event if items else None
        if later and later.type == event.type == EventType.JOINED:
            items[-1].times += 1
        else:
            items.append(HistoryItem(event.at, event=event))
    items += [HistoryItem(comment.created_at, comment=comment) for comment in reversed(comments.items)]
    return History(sorted(items, key=lambda item: item.at, reverse=True)[::-1], events.earlier, comments.earlier)


def all_comments(escalation: Escalation) -> QuerySet[Comment]:
    return escalation.comments.select_related("author").order_by("pk")


def comments_until(escalation: Escalation, moment: datetime) -> Latest[Comment]:
    return _latest(all_comments(escalation).filter(created_at__lte=moment), _MAX_PRINTED_COMMENTS)


def severity_at(escalation: Escalation, moment: datetime) -> str:
    change = escalation.events.filter(type=EventType.SEVERITY_CHANGED, at__gt=moment).order_by("pk").first()
    return str(change.data.get("from")) if change else escalation.get_severity_display()


def latest_follow_up(escalation: Escalation) -> FollowUp | None:
    return escalation.follow_ups.select_related("brief").last()


def all_later_questions(escalation: Escalation) -> QuerySet[FollowUp]:
    """The follow-ups that have a question, oldest first."""
    return escalation.follow_ups.exclude(question="").order_by("pk")


def has_earlier_questions(escalation: Escalation) -> bool:
    """Whether there are more than `later_questions` reads."""
    return all_later_questions(escalation)[_LOOKBACK:].exists()


def later_questions(escalation: Escalation) -> list[FollowUp]:
    """A follow-up for each of the last few questions that joining reports asked, newest first."""
    recent = all_later_questions(escalation).reverse()[:_LOOKBACK]
    distinct = list({follow_up.question: follow_up for follow_up in recent}.values())
    return distinct[:-1] if distinct and distinct[-1].question == escalation.question else distinct


def whole_question(follow_up: FollowUp) -> tuple[str, FollowUp | Attempt]:
    """The question and the record that holds it. One that was cut is whole in its attempt's `extra`."""
    if follow_up.question.endswith("…"):
        attempts = Attempt.objects.filter(escalation=follow_up.escalation_id, created_at__lte=follow_up.created_at)
        attempt = attempts.only("extra").order_by("pk").last()
        whole = attempt and (attempt.extra or {}).get("question")
        if attempt and isinstance(whole, str) and whole.startswith(follow_up.question[:-1]):
            return whole, attempt
    return follow_up.question, follow_up


def without_call(brief: dict[str, Any], escalation: Escalation | None) -> dict[str, Any]:
    """Drop an approval's call from its brief, for a page that shows the call separately."""
    if not (escalation and escalation.kind == Kind.APPROVAL and get_call(brief)):
        return brief
    return {key: value for key, value in brief.items() if key != "call"}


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


def current_decider(escalation: Escalation) -> dict[str, Any]:
    """Return the current `name` of whoever decided, and whether a person `has_left` the queue."""
    pk = escalation.decision.decided_by_id
    kind = escalation.decision.decided_by_type
    if pk and kind == "operator" and (user := User.objects.filter(pk=pk).first()):
        return {"name": user.username, "has_left": not user.memberships.filter(queue=escalation.queue_id).exists()}
    if pk and kind == "supervisor" and (agent := Agent.objects.filter(pk=pk).first()):
        return {"name": agent.name}
    return {}


def latest_events(escalation: Escalation) -> Latest[Event]:
    """Oldest first, without `joined` events: there may be hundreds, and the timeline shows those attempts."""
    return _latest(escalation.events.exclude(type=EventType.JOINED).select_related("seal"), _MAX_EVENTS)


def _latest(rows: QuerySet[_Row], limit: int) -> Latest[_Row]:
    items = list(rows.order_by("-pk")[:limit])[::-1]
    return Latest(items, rows.count() - limit if len(items) == limit else 0)
