"""Compares escalations, briefs and decisions with the events that vouch for them."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Exists, OuterRef, Q

from escalations.audit.queries import chain
from escalations.audit.queries.chain import StoredEvent
from escalations.events import signatures
from escalations.events.types import EventType
from escalations.lib.json import codec
from escalations.models import BriefRevision, Decision, Escalation, Event, State
from escalations.models.retention import ERASED, ERASED_BRIEF, Erasure

# A record and its event read the clock one after the other.
_SAME_MOMENT = timedelta(minutes=1)
_AT_ONCE = 50
# Whether a part is as its event says, and whether it is as an erasure leaves it.
Parts = dict[str, tuple[bool, bool]]


@dataclass(frozen=True, slots=True)
class Problem:
    event_id: int | None
    sentence: str


def first_mismatch(events: list[StoredEvent]) -> Problem | None:
    """Among events whose signatures are good."""
    vouching = [event for event in events if event.facts.type in _PARTS]
    for start in range(0, len(vouching), _AT_ONCE):
        if problem := _first_among(vouching[start : start + _AT_ONCE]):
            return problem
    return None


def first_without_event() -> Problem | None:
    # `startswith` keeps SQLite off the index of types, which it would walk once for each escalation.
    def lacking(type: str) -> Q:
        return ~Q(Exists(Event.objects.filter(escalation=OuterRef("pk"), type__startswith=type)))

    if forged := Decision.objects.filter(lacking(EventType.DECIDED)).values_list("escalation__public_id").first():
        return Problem(None, f"The decision on {forged[0]} has no event: it was inserted, or its event was removed.")
    if forged := Escalation.objects.filter(lacking(EventType.OPENED)).values_list("public_id").first():
        return Problem(None, f"The escalation {forged[0]} has no event: it was inserted, or its event was removed.")
    return None


def _first_among(events: list[StoredEvent]) -> Problem | None:
    escalations = Escalation.objects.select_related("brief", "decision__brief")
    escalations = escalations.defer("result_schema", "on_timeout", "extra", "labels", "allowed_actions")
    try:
        found = escalations.in_bulk([event.facts.escalation_id for event in events])
    except ValueError:
        if len(events) == 1:
            return Problem(events[0].pk, f"The brief or the decision of event {events[0].pk} is no longer JSON.")
        return next(filter(None, (_first_among([event]) for event in events)), None)
    return next(filter(None, (_mismatch(event, found.get(event.facts.escalation_id)) for event in events)), None)


def _mismatch(event: StoredEvent, escalation: Escalation | None) -> Problem | None:
    if escalation is None:
        return Problem(event.pk, f"The escalation of event {event.pk}, or its brief, was removed.")
    parts = _PARTS[event.facts.type](escalation, event.facts, codec.loads(event.facts.data_text))
    for part, (as_recorded, blank) in parts.items():
        if not as_recorded and not (blank and _erased_after(event)):
            return Problem(event.pk, f"The {part} of {escalation.public_id} no longer matches event {event.pk}.")
    return None


def _erased_after(event: StoredEvent) -> bool:
    erasures = Event.objects.filter(pk__in=Erasure.objects.filter(task=event.facts.task_id).values("event"))
    return any(
        (facts.type, facts.task_id) == (EventType.TASK_ERASED, event.facts.task_id)
        and signatures.is_signed(facts, signature)
        for _, facts, signature in chain.stored(erasures.filter(pk__gt=event.pk))
    )


def _opened(escalation: Escalation, facts: signatures.SignedFields, data: dict[str, Any]) -> Parts:
    question = codec.digest(escalation.question) if escalation.question else None
    return {
        "kind": (escalation.kind == data["kind"], False),
        "task": ((escalation.task_id, escalation.queue_id) == (facts.task_id, facts.queue_id), False),
        "agent": (escalation.agent_id == facts.actor_id, False),
        "time": (abs(escalation.created_at - facts.at) < _SAME_MOMENT, False),
        "brief": _brief(escalation.brief, data["brief_digest"]),
        "question": (question == data["question_digest"], escalation.question == ERASED),
    }


def _decided(escalation: Escalation, facts: signatures.SignedFields, data: dict[str, Any]) -> Parts:
    decision: Decision | None = getattr(escalation, "decision", None)
    if decision is None or escalation.state != State.DECIDED:
        return {"decision": (False, False)}
    stored = (decision.action, decision.via, decision.last_attempt_seen)
    who = (decision.decided_by_type, decision.decided_by_id, decision.decided_by_name)
    content = (decision.message, decision.note, decision.result, decision.handoff)
    return {
        "decision": (stored == (data["action"], data["via"], data["last_attempt_seen"]), False),
        "decider": (who == (facts.actor_type, facts.actor_id, facts.actor_name), False),
        "time of the decision": (abs(decision.decided_at - facts.at) < _SAME_MOMENT, False),
        "decision’s content": (
            decision.content_digest() == data["content_digest"],
            content == (ERASED, "", None, None),
        ),
        "decision’s brief": _brief(decision.brief, data["brief_digest"]),
    }


def _withdrawn(escalation: Escalation, facts: signatures.SignedFields, data: dict[str, Any]) -> Parts:
    return {"state": (escalation.state == State.WITHDRAWN, False)}


def _brief(revision: BriefRevision | None, digest: str | None) -> tuple[bool, bool]:
    if revision is None:
        return digest is None, False
    # Pages go by the stored digest to say that a brief went back unchanged.
    return codec.digest(revision.content) == revision.digest == digest, revision.content == ERASED_BRIEF


_PARTS: dict[str, Callable[[Escalation, signatures.SignedFields, dict[str, Any]], Parts]] = {
    EventType.OPENED: _opened,
    EventType.DECIDED: _decided,
    EventType.WITHDRAWN: _withdrawn,
}
