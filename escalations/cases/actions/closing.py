"""Lock and close an escalation. Call `lock` or `lock_open` before the other functions."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from escalations import clock
from escalations.approvals.actions import votes
from escalations.approvals.exceptions import NotApprover
from escalations.cases.actions.revisions import save_revision
from escalations.cases.briefs import is_same_call
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.models import (
    Action,
    Actor,
    BriefRevision,
    Decision,
    Escalation,
    Hold,
    Kind,
    Outcome,
    State,
    Task,
    TaskState,
    Via,
)
from escalations.models.escalations import FETCH_GRACE

_TASK_STATE_AFTER: dict[str, str] = {Action.RESOLVE: TaskState.RESOLVED, Action.ABORT: TaskState.ABORTED}


class NotOpen(Exception):
    """The escalation was decided or withdrawn meanwhile."""

    def __init__(self, escalation: Escalation) -> None:
        super().__init__(f"This escalation is already {escalation.state}.")
        self.escalation = escalation


class Held(Exception):
    """Someone's decision on the escalation is held, and will close it unless they undo it."""

    def __init__(self, escalation: Escalation) -> None:
        super().__init__("An operator is deciding this escalation. It closes in a few seconds, unless they undo that.")
        self.escalation = escalation


def lock(escalation: Escalation) -> Escalation:
    """Lock the task until the transaction ends, reload the escalation, and apply its hold or deadline if due."""
    task = Task.objects.select_for_update(no_key=True).get(pk=escalation.task_id)
    current = Escalation.objects.get(pk=escalation.pk)
    current.task = task
    for name in ("queue", "agent", "brief"):  # These never change, so reuse them.
        if getattr(Escalation, name).is_cached(escalation):
            setattr(current, name, getattr(escalation, name))
    apply_due(current)
    return current


@contextmanager
def lock_open(escalation: Escalation) -> Iterator[Escalation]:
    """Start a transaction and `lock` the escalation, or raise `NotOpen`."""
    with transaction.atomic():
        escalation = lock(escalation)
        if escalation.is_open:
            yield escalation
            return
    # Outside the transaction, so that a decision applied by `lock` isn't rolled back.
    raise NotOpen(escalation)


@contextmanager
def lock_to_decide(escalation: Escalation) -> Iterator[Escalation]:
    """Like `lock_open`, but raise `Held` if a held decision came first."""
    with lock_open(escalation) as escalation:
        if escalation.held_until:
            raise Held(escalation)
        yield escalation


def apply_due(escalation: Escalation) -> None:
    """Apply a hold that is due, or else an expired deadline."""
    if not escalation.is_overdue:
        return
    last_vote = recount_hold(escalation)
    if escalation.held_until:
        hold = _get_hold(escalation)
        if last_vote:
            votes.cast(last_vote, Via.PAGE)
        record_decision(escalation, hold.to_decision(), Actor.operator(hold.author), Via.PAGE, hold.last_attempt_seen)
        hold.delete()
    elif escalation.is_overdue:
        record_decision(escalation, Decision(**escalation.on_timeout), Actor.deadline(), Via.DEADLINE)


def recount_hold(escalation: Escalation) -> votes.Ballot | None:
    """Return a held vote if it still completes the count. Otherwise end the hold, and count the vote if it is valid."""
    if not escalation.held_until or escalation.approvals_required is None:
        return None
    hold = _get_hold(escalation)
    decision = hold.to_decision()
    if not votes.needs_votes(escalation, decision):
        return None
    try:
        ballot = votes.build_ballot(escalation, decision, hold.author)
    except NotApprover:
        cancel_hold(escalation, Hold.Reason.NO_ROLE)
        return None
    if not ballot.missing:
        return ballot
    hold.delete()
    end_hold(escalation)
    votes.cast(ballot, Via.PAGE)
    return None


def cancel_hold(escalation: Escalation, reason: Hold.Reason) -> None:
    """Cancel any held decision, and tell its author why."""
    if not escalation.held_until:
        return
    hold = _get_hold(escalation)
    hold.state = Hold.State.CANCELLED
    hold.cancel_reason = reason
    hold.save(update_fields=["state", "cancel_reason"])
    end_hold(escalation)
    author = hold.author
    record_event(
        EventType.DECISION_CANCELLED,
        Actor.system(),
        escalation,
        author=author.username,
        reason=reason.value,
        **({} if reason == Hold.Reason.NO_ROLE else {"notify": author.pk}),  # They may have left the queue.
    )


def end_hold(escalation: Escalation) -> None:
    escalation.held_until = None
    escalation.save(update_fields=["held_until"])


def _get_hold(escalation: Escalation) -> Hold:
    return escalation.holds.select_related("author").get(state=Hold.State.HELD)


def record_decision(
    escalation: Escalation, decision: Decision, actor: Actor, via: str, last_attempt_seen: int | None = None
) -> None:
    """Save a decision with its brief, and close the escalation."""
    task = escalation.task
    voters = votes.conclude(escalation, decision)
    if decision.brief:
        if escalation.kind == Kind.APPROVAL:
            escalation.call_edited = not is_same_call(escalation.brief.content, decision.brief.content)
        decision.brief = save_revision(task, decision.brief.content, BriefRevision.Source.DECISION)
    decision.escalation = escalation
    decision.decided_by_type = actor.type
    decision.decided_by_id = actor.id
    decision.decided_by_name = actor.name
    decision.decided_at = clock.now()
    decision.via = via
    latest = task.attempt_count
    decision.last_attempt_seen = latest if last_attempt_seen is None else min(last_attempt_seen, latest)
    if actor.type != "operator":
        decision.passed_confidence = None  # Only a person gives a go-ahead.
    decision.save(force_insert=True)
    # An abort has no next attempt, and so no outcome.
    if decision.action != Action.ABORT:
        escalation.outcome = Outcome.PENDING
        task.awaits_outcome = True
    escalation.binds_run = True
    escalation.remind_at = decision.decided_at + FETCH_GRACE if actor.type == "operator" else None
    _close(escalation, State.DECIDED, _TASK_STATE_AFTER.get(decision.action, TaskState.RUNNING))
    if decision.passed_confidence is not None:
        task.go_ahead_confidence = decision.passed_confidence
        task.go_ahead_round = task.round
        task.save(update_fields=["go_ahead_confidence", "go_ahead_round"])
    record_event(
        EventType.DECIDED,
        actor,
        escalation,
        action=decision.action,
        via=str(via),
        last_attempt_seen=decision.last_attempt_seen,
        content_digest=decision.content_digest(),
        brief_digest=decision.brief.digest if decision.brief else None,
        **({"follow_up_digest": decision.follow_up.digest()} if decision.follow_up else {}),
        **({"call_edited": True} if escalation.call_edited else {}),
        **({"go_ahead": True} if decision.passed_confidence is not None else {}),
        **({"accepted": True} if decision.accepted_attempt else {}),
        **voters,
    )
    if decision.handoff:
        handoff = {"from": escalation.agent.name, "to": decision.handoff["agent"]}
        record_event(EventType.HANDED_OFF, actor, escalation, **handoff)


def record_withdrawal(escalation: Escalation, *, recovered: bool = False) -> None:
    cancel_hold(escalation, Hold.Reason.WITHDRAWN)
    _close(escalation, State.WITHDRAWN, TaskState.RUNNING)
    record_event(EventType.WITHDRAWN, Actor.agent(escalation.agent), escalation, recovered=recovered)


def _close(escalation: Escalation, state: str, task_state: str) -> None:
    escalation.state = state
    escalation.closed_at = clock.now()
    escalation.held_until = None
    escalation.save(
        update_fields=["state", "closed_at", "held_until", "call_edited", "outcome", "binds_run", "remind_at"]
    )
    if escalation.approvals_required:
        escalation.votes.update(content=None)
    task = escalation.task
    if escalation.kind == Kind.FAILURE:
        task.state = task_state
        task.start_round(same_job=state == State.DECIDED and task_state == TaskState.RUNNING)
    task.updated_at = clock.now()
    task.save(update_fields=["state", "round", "first_round", "round_cost_usd", "awaits_outcome", "updated_at"])
