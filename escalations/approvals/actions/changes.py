"""What can change an open approval's standing, apart from a vote."""

from escalations.accounts.queries import get_operators
from escalations.approvals.actions import votes
from escalations.approvals.queries import get_standing, open_restricted
from escalations.cases.actions import closing
from escalations.events.actions import record_event, via_data
from escalations.events.types import EventType
from escalations.lib.exceptions import Invalid
from escalations.models import Actor, Escalation, Queue, User, Via


def withdraw_vote(escalation: Escalation, user: User, *, via: Via | None = None) -> None:
    """Take back the user's vote. Idempotent. Raises `NotOpen` if it is too late."""
    with closing.lock_open(escalation) as escalation:
        deleted, _ = escalation.votes.filter(voter=user).delete()
        if deleted:
            record_event(EventType.VOTE_WITHDRAWN, Actor.operator(user), escalation, **via_data(via))
            closing.recount_hold(escalation)


def void_votes_of(user: User, queue: Queue) -> None:
    """Call this in the transaction that takes the user's role, so that their votes don't return with the role."""
    for each in open_restricted(queue.pk).filter(votes__voter=user).order_by("task_id").only("task_id"):
        escalation = closing.lock(each)
        if escalation.is_open:
            votes.void(escalation, keep=list(escalation.votes.exclude(voter=user).only("pk", "escalation")))
            closing.recount_hold(escalation)


def name_approvers(escalation: Escalation, approvers: list[User], required: int, admin: User) -> None:
    """Replace the approvers of an approval that can't be met. The count can rise, but never fall."""
    with closing.lock_to_decide(escalation) as escalation:
        before = get_standing(escalation)
        if before is None or before.can_be_met:
            raise Invalid.at("", "This approval can be met, so its approvers can’t be changed.")
        if required < before.required:
            raise Invalid.at("/required", f"The count can’t be lowered from {before.required}.")
        if get_operators(escalation.queue_id).filter(pk__in=[user.pk for user in approvers]).count() < required:
            raise Invalid.at("/approvers", f"Name at least {required} of the queue’s operators.")
        escalation.approver_ids = sorted(user.pk for user in approvers)
        escalation.approvals_required = required
        escalation.save(update_fields=["approver_ids", "approvals_required"])
        record_event(
            EventType.APPROVERS_NAMED,
            Actor.user(admin),
            escalation,
            approvers=[user.username for user in approvers],
            approver_ids=escalation.approver_ids,
            approvals_required=required,
            before=None if before.approvers is None else [user.username for user in before.approvers],
        )
        votes.void(escalation, keep=[vote for vote in before.votes if vote.voter in approvers])
