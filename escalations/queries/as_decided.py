"""What there is to know of a closed case, beyond its own row."""

from dataclasses import dataclass

from escalations.models import Agent, Escalation, Event, State, User
from escalations.models.audit import Erasure

_MOST_EVENTS = 300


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
    events = escalation.events.exclude(type="escalation.joined").select_related("seal")
    return list(events.order_by("-pk")[:_MOST_EVENTS])[::-1]
