"""The steps that every way of closing an escalation shares. All but `lock` expect the lock to be held."""

from escalations import clock
from escalations.cases.actions.revisions import save_revision
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.models import (
    Action,
    Actor,
    BriefRevision,
    Decision,
    Escalation,
    Kind,
    Outcome,
    State,
    Task,
    TaskState,
    Via,
)

_TASK_STATE_AFTER: dict[str, str] = {Action.RESOLVE: TaskState.RESOLVED, Action.ABORT: TaskState.ABORTED}


class NotOpen(Exception):
    """The escalation was decided or withdrawn meanwhile."""

    def __init__(self, escalation: Escalation) -> None:
        super().__init__(f"This escalation is already {escalation.state}.")
        self.escalation = escalation


def lock(escalation: Escalation) -> Escalation:
    """Lock its task until the transaction ends, and give the escalation as it now is, its deadline applied."""
    task = Task.objects.select_for_update(no_key=True).get(pk=escalation.task_id)
    current = Escalation.objects.get(pk=escalation.pk)
    current.task = task
    for name in ("queue", "agent", "brief"):  # These never change, so what the caller has loaded still holds.
        if getattr(Escalation, name).is_cached(escalation):
            setattr(current, name, getattr(escalation, name))
    apply_deadline(current)
    return current


def apply_deadline(escalation: Escalation) -> None:
    if escalation.is_overdue:
        record_decision(escalation, Decision(**escalation.on_timeout), Actor.deadline(), Via.DEADLINE)


def record_decision(
    escalation: Escalation,
    decision: Decision,
    actor: Actor,
    via: str,
    last_attempt_seen: int | None = None,
) -> None:
    """Save an unsaved decision with its brief, and close the escalation."""
    task = escalation.task
    if decision.brief:
        decision.brief = save_revision(task, decision.brief.content, BriefRevision.Source.DECISION)
    decision.escalation = escalation
    decision.decided_by_type = actor.type
    decision.decided_by_id = actor.id
    decision.decided_by_name = actor.name
    decision.decided_at = clock.now()
    decision.via = via
    decision.last_attempt_seen = task.attempt_count
    if last_attempt_seen is not None:
        decision.last_attempt_seen = min(last_attempt_seen, task.attempt_count)
    decision.save(force_insert=True)
    # After an abort there is no next attempt that could say whether it worked.
    if decision.action != Action.ABORT:
        escalation.outcome, task.awaits_outcome = Outcome.PENDING, True
    _close(escalation, State.DECIDED, _TASK_STATE_AFTER.get(decision.action, TaskState.RUNNING))
    record_event(
        EventType.DECIDED,
        actor,
        escalation,
        action=decision.action,
        via=str(via),
        last_attempt_seen=decision.last_attempt_seen,
        content_digest=decision.content_digest(),
        brief_digest=decision.brief.digest if decision.brief else None,
    )
    if decision.handoff:
        handoff = {"from": escalation.agent.name, "to": decision.handoff["agent"]}
        record_event(EventType.HANDED_OFF, actor, escalation, **handoff)


def record_withdrawal(escalation: Escalation, *, recovered: bool = False) -> None:
    _close(escalation, State.WITHDRAWN, TaskState.RUNNING)
    record_event(EventType.WITHDRAWN, Actor.agent(escalation.agent), escalation, recovered=recovered)


def _close(escalation: Escalation, state: str, task_state: str) -> None:
    escalation.state, escalation.closed_at = state, clock.now()
    escalation.save(update_fields=["state", "closed_at", "outcome"])
    task = escalation.task
    if escalation.kind == Kind.FAILURE:
        task.state = task_state
        task.start_round()
    task.updated_at = clock.now()
    task.save(update_fields=["state", "round", "round_cost_usd", "awaits_outcome", "updated_at"])
