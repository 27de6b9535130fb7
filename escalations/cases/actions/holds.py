"""A decision made on a page is held for a few seconds, so that its author can undo it. `closing.lock` applies it."""

from datetime import timedelta

from escalations import clock
from escalations.approvals.actions import votes
from escalations.cases.actions import closing
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.lib.json import codec
from escalations.models import Actor, Decision, Escalation, Hold, User, Via

DRAFT_LIFETIME = timedelta(days=7)


class Outdated(Exception):
    """A follow-up arrived after the page was shown."""

    def __init__(self, escalation: Escalation) -> None:
        super().__init__("A later report changed the brief or the question.")
        self.escalation = escalation


def submit(
    escalation: Escalation,
    decision: Decision,
    user: User,
    *,
    last_attempt_seen: int | None,
    form_data: dict[str, list[str]] | None = None,
    via: str = Via.PAGE,
    shown: str | None = None,
) -> bool:
    """Hold a page's decision. Record it at once if the queue has undo turned off, or if it came by Slack.

    Return False if it was counted as a vote, and more are needed. `shown` is the token of the proposal that they saw.
    """
    actor = Actor.operator(user)
    with closing.lock_to_decide(escalation) as escalation:
        if decision.follow_up != escalation.follow_ups.defer("question").last():
            raise Outdated(escalation)
        ballot = votes.check(escalation, decision, user, shown) if votes.needs_votes(escalation, decision) else None
        escalation.holds.filter(author=user).delete()
        if ballot and ballot.missing:
            votes.cast(ballot, via)
            return False
        if via != Via.PAGE or not escalation.queue.undo_seconds:
            if ballot:
                votes.cast(ballot, via)
            closing.record_decision(escalation, decision, actor, via, last_attempt_seen)
            return True
        Hold.from_decision(
            decision,
            escalation=escalation,
            author=user,
            last_attempt_seen=last_attempt_seen,
            form_data=form_data or {},
        ).save()
        until = clock.now() + timedelta(seconds=escalation.queue.undo_seconds)
        escalation.held_until = min(until, escalation.deadline_at or until)
        escalation.save(update_fields=["held_until"])
        record_event(
            EventType.DECISION_HELD,
            actor,
            escalation,
            action=decision.action,
            until=codec.rfc3339(escalation.held_until),
        )
    return True


def undo(escalation: Escalation, user: User) -> None:
    """Turn the user's held decision back into a draft. Idempotent. Raises `NotOpen` if it is too late."""
    with closing.lock_open(escalation) as escalation:
        if escalation.holds.filter(author=user, state=Hold.State.HELD).update(state=Hold.State.DRAFT):
            closing.end_hold(escalation)
            record_event(EventType.DECISION_UNDONE, Actor.operator(user), escalation)


def dismiss_notice(escalation: Escalation, user: User) -> None:
    escalation.holds.filter(author=user, state=Hold.State.CANCELLED).update(state=Hold.State.DRAFT)


def discard_draft(escalation: Escalation, user: User, action: str) -> None:
    escalation.holds.filter(author=user, action=action).exclude(state=Hold.State.HELD).delete()


def delete_old_drafts() -> None:
    Hold.objects.exclude(state=Hold.State.HELD).filter(created_at__lt=clock.now() - DRAFT_LIFETIME).delete()
