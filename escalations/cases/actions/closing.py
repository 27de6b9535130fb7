"""Lock and close an escalation. Call `lock` or `lock_open` before the other functions."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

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
    """Lock the task until the transaction ends, reload the escalation, and apply its deadline."""
    task = Task.objects.select_for_update(no_key=True).get(pk=escalation.task_id)
    current = Escalation.objects.get(pk=escalation.pk)
    current.task = task
    for name in ("queue", "agent", "brief"):  # These never change, so reuse them.
        if getattr(Escalation, name).is_cached(escalation):
            setattr(current, name, getattr(escalation, name))
    apply_deadline(current)
    return current


@contextmanager
def lock_open(escalation: Escalation) -> Iterator[Escalation]:
    """Start a transaction and `lock` the escalation, or raise `NotOpen`."""
    with transaction.atomic():
        escalation = lock(escalation)
        if escalation.is_open:
            yield escalation
            return
    # Outside the transaction, so that a deadline applied by `lock` isn't rolled back.
    raise NotOpen(escalation)


def apply_deadline(escalation: Escalation) -> None:
    if escalation.is_overdue:
        record_decision(escalation, Decision(**escalation.on_timeout), Actor.deadline(), Via.DEADLINE)


def record_decision(
    escalation: Escalation, decision: Decision, actor: Actor, via: str, last_attempt_seen: int | None = None
) -> None:
    """Save a decision with its brief, and close the escalation."""
    task = escalation.task
    if decision.brief:
        decision.brief = save_revision(task, decision.brief.content, BriefRevision.Source.DECISION)
    decision.escalation = escalation
    decision.decided_by_type = actor.type
    decision.decided_by_id = actor.id
    decision.decided_by_name = actor.name
    decision.decided_at = clock.now()
    decision.via = via
    latest = task.attempt_count
    decision.last_attempt_seen = latest if last_attempt_seen is None else min(last_attempt_seen, latest)
    decision.save(force_insert=True)
    # An abort has no next attempt, and so no outcome.
    if decision.action != Action.ABORT:
        escalation.outcome = Outcome.PENDING
        task.awaits_outcome = True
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
    escalation.state = state
    escalation.closed_at = clock.now()
    escalation.save(update_fields=["state", "closed_at", "outcome"])
    task = escalation.task
    if escalation.kind == Kind.FAILURE:
        task.state = task_state
        task.start_round()
    task.updated_at = clock.now()
    task.save(update_fields=["state", "round", "round_cost_usd", "awaits_outcome", "updated_at"])
