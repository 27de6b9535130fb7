"""What a task's next attempt says of the decisions before it."""

from escalations import clock
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.models import Action, Actor, Outcome, Task
from escalations.rules.actions import handle_outcome

_AUTOMATIC = ("rule", "supervisor")


def record_outcome(task: Task, outcome: Outcome) -> None:
    """The caller holds the task's lock, and saves it."""
    if not task.awaits_outcome:
        return
    task.awaits_outcome = False
    for escalation in task.escalations.filter(outcome=Outcome.PENDING).select_related("decision"):
        escalation.outcome, escalation.outcome_at = outcome, clock.now()
        escalation.save(update_fields=["outcome", "outcome_at"])
        decision = escalation.decision
        if outcome == Outcome.FAILED and decision.action == Action.RESUBMIT and decision.decided_by_type in _AUTOMATIC:
            task.needs_person = True
        record_event(EventType.DECISION_OUTCOME, Actor.agent(task.agent), escalation, outcome=outcome.value)
        handle_outcome(escalation)
