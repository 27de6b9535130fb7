"""Compare escalations, briefs and decisions with their events."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Exists, OuterRef, Q

from escalations.audit.queries.chain import StoredEvent, load_events
from escalations.events.signatures import is_signed
from escalations.events.types import EventType
from escalations.lib.json import codec
from escalations.models import Action, BriefRevision, Decision, Escalation, Event, FollowUp, State
from escalations.models.retention import ERASED, ERASED_BRIEF, Erasure

# A record and its event read the clock one after the other.
_TIME_TOLERANCE = timedelta(minutes=1)
_CHUNK_SIZE = 50


@dataclass(frozen=True, slots=True)
class Finding:
    event_id: int | None
    message: str


def first_mismatch(events: list[StoredEvent]) -> Finding | None:
    """Find the first event that its record contradicts. The caller has checked the signatures."""
    relevant = [event for event in events if event.fields.type in _CHECKS]
    for start in range(0, len(relevant), _CHUNK_SIZE):
        if problem := _check_chunk(relevant[start : start + _CHUNK_SIZE]):
            return problem
    return None


def first_without_event() -> Finding | None:
    # `startswith` keeps SQLite off the index of types, which it would walk once for each escalation.
    def lacking(type: str) -> Q:
        return ~Q(Exists(Event.objects.filter(escalation=OuterRef("pk"), type__startswith=type)))

    if forged := Decision.objects.filter(lacking(EventType.DECIDED)).values_list("escalation__public_id").first():
        return Finding(None, f"The decision on {forged[0]} has no event: it was inserted, or its event was removed.")
    if forged := Escalation.objects.filter(lacking(EventType.OPENED)).values_list("public_id").first():
        return Finding(None, f"The escalation {forged[0]} has no event: it was inserted, or its event was removed.")
    return None


def _check_chunk(events: list[StoredEvent]) -> Finding | None:
    escalations = Escalation.objects.select_related("brief", "decision__brief", "decision__follow_up__brief")
    escalations = escalations.defer("result_schema", "on_timeout", "extra", "labels", "allowed_actions")
    try:
        found = escalations.in_bulk([event.fields.escalation_id for event in events])
    except ValueError:
        if len(events) == 1:
            return Finding(events[0].pk, f"The brief or the decision of event {events[0].pk} is no longer JSON.")
        return next(filter(None, (_check_chunk([event]) for event in events)), None)
    for event in events:
        if not (escalation := found.get(event.fields.escalation_id)):
            return Finding(event.pk, f"The escalation of event {event.pk}, or its brief, was removed.")
        for part, matches in _CHECKS[event.fields.type](escalation, event).items():
            if not matches:
                return Finding(event.pk, f"The {part} of {escalation.public_id} no longer matches event {event.pk}.")
    return None


def _erased_after(event: StoredEvent) -> bool:
    erasures = Event.objects.filter(pk__in=Erasure.objects.filter(task=event.fields.task_id).values("event"))
    return any(
        (fields.type, fields.task_id) == (EventType.TASK_ERASED, event.fields.task_id) and is_signed(fields, signature)
        for _, fields, signature in load_events(erasures.filter(pk__gt=event.pk))
    )


def _check_opened(escalation: Escalation, event: StoredEvent) -> dict[str, bool]:
    fields = event.fields
    data = codec.loads(fields.data_text)
    question = codec.digest(escalation.question) if escalation.question else None
    return {
        "kind": escalation.kind == data["kind"],
        "task": (escalation.task_id, escalation.queue_id) == (fields.task_id, fields.queue_id),
        "agent": escalation.agent_id == fields.actor_id,
        "time": abs(escalation.created_at - fields.at) < _TIME_TOLERANCE,
        "brief": _brief_matches(escalation.brief, data["brief_digest"], event),
        "question": question == data["question_digest"] or (escalation.question == ERASED and _erased_after(event)),
        "list of approvers": _approvers_match(escalation, data),
    }


def _approvers_match(escalation: Escalation, opened: dict[str, Any]) -> bool:
    """They are as filed, or as an admin last named them."""
    expected = opened
    if "approvals_required" in opened:
        named = escalation.events.filter(type__startswith=EventType.APPROVERS_NAMED).order_by("pk").last()
        expected = named.data if named else opened
    stored = (escalation.approvals_required, escalation.approver_ids)
    return stored == (expected.get("approvals_required"), expected.get("approver_ids"))


def _votes_match(escalation: Escalation, decided: dict[str, Any]) -> bool:
    if "approved_by" not in decided:
        return escalation.approvals_required is None or decided["action"] == Action.ABORT
    stored = escalation.votes.order_by("pk").values_list("voter", "voter_name")
    return list(stored) == list(zip(decided["approved_by_ids"], decided["approved_by"], strict=True))


def _check_decided(escalation: Escalation, event: StoredEvent) -> dict[str, bool]:
    decision: Decision | None = getattr(escalation, "decision", None)
    if decision is None or escalation.state != State.DECIDED:
        return {"decision": False}
    fields = event.fields
    data = codec.loads(fields.data_text)
    stored = (decision.action, decision.via, decision.last_attempt_seen)
    decider = (decision.decided_by_type, decision.decided_by_id, decision.decided_by_name)
    blank = (decision.message, decision.note, decision.result, decision.handoff) == (ERASED, "", None, None)
    return {
        "decision": stored == (data["action"], data["via"], data["last_attempt_seen"]),
        "decider": decider == (fields.actor_type, fields.actor_id, fields.actor_name),
        "time of the decision": abs(decision.decided_at - fields.at) < _TIME_TOLERANCE,
        "decision’s content": decision.content_digest() == data["content_digest"] or (blank and _erased_after(event)),
        "decision’s brief": _brief_matches(decision.brief, data["brief_digest"], event),
        "follow-up": _follow_up_matches(decision.follow_up, data.get("follow_up_digest"), event),
        "list of votes": _votes_match(escalation, data),
    }


def _follow_up_matches(follow_up: FollowUp | None, digest: str | None, event: StoredEvent) -> bool:
    if follow_up is None:
        return digest is None
    blank = follow_up.brief.content == ERASED_BRIEF and follow_up.question in ("", ERASED)
    return follow_up.digest() == digest or (blank and _erased_after(event))


def _brief_matches(revision: BriefRevision | None, digest: str | None, event: StoredEvent) -> bool:
    if revision is None:
        return digest is None
    # Check the stored digest too: pages use it to say that a brief is unchanged.
    intact = codec.digest(revision.content) == revision.digest == digest
    return intact or (revision.content == ERASED_BRIEF and _erased_after(event))


# Each returns whether each part of the record matches the event.
_CHECKS: dict[str, Callable[[Escalation, StoredEvent], dict[str, bool]]] = {
    EventType.OPENED: _check_opened,
    EventType.DECIDED: _check_decided,
    EventType.WITHDRAWN: lambda escalation, _: {"state": escalation.state == State.WITHDRAWN},
}
