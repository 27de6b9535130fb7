"""Check and count votes. The caller has locked the escalation."""

import secrets
from dataclasses import dataclass

from escalations.approvals import proposals
from escalations.approvals.exceptions import NotApprover, StaleProposal
from escalations.approvals.queries import Standing, get_standing, join_names
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.models import Action, Actor, Decision, Escalation, User
from escalations.models.approvals import Vote

_UNSEEN = (
    "{names} approved something other than the call as the agent asked for it, so your vote wasn't counted. Read "
    "`approval.proposal` in the escalation. To agree, send the same edit or answer, or send its `id` as `proposal`."
)


@dataclass(frozen=True, slots=True)
class Ballot:
    """A vote that has been checked, but not yet counted."""

    standing: Standing
    decision: Decision
    user: User
    agrees: bool  # It is for the current proposal.

    @property
    def missing(self) -> int:
        """How many votes are needed after this one."""
        others = [vote for vote in self.standing.votes if self.agrees and vote.voter_id != self.user.pk]
        return max(self.standing.required - len(others) - 1, 0)


def needs_votes(escalation: Escalation, decision: Decision) -> bool:
    return escalation.approvals_required is not None and decision.action != Action.ABORT


def build_ballot(escalation: Escalation, decision: Decision, user: User) -> Ballot:
    standing = get_standing(escalation)
    assert standing
    require_approver(standing, user)
    return Ballot(standing, decision, user, standing.is_proposal(decision))


def check(escalation: Escalation, decision: Decision, user: User, shown: str | None) -> Ballot:
    """`shown` is the token of the proposal that the user saw. Without one, they saw only the agent's own call."""
    ballot = build_ballot(escalation, decision, user)
    standing = ballot.standing
    if ballot.agrees and standing.has_voted(user):  # A repeat, whose first sending may have changed the token.
        return ballot
    if shown is not None and shown != standing.token:
        raise StaleProposal(escalation)
    others = [vote.voter for vote in standing.votes if vote.voter != user]
    if shown is None and others and not ballot.agrees and _is_as_asked(escalation, decision):
        raise StaleProposal(escalation, _UNSEEN.format(names=join_names(others)))
    return ballot


def require_approver(standing: Standing, user: User) -> None:
    if standing.may_approve(user):
        return
    who = f"Only {join_names(standing.eligible, 'or')}" if standing.eligible else "At present nobody"
    raise NotApprover(f"{who} may approve this call or answer in its place. Any operator may reject it.")


def cast(ballot: Ballot, via: str) -> None:
    """Count the vote, once. A new proposal discards the votes for the last one."""
    standing = ballot.standing
    escalation = standing.escalation
    void(escalation, keep=standing.votes)
    content = proposals.content_of(ballot.decision)
    note = ballot.decision.note
    if ballot.agrees and (earlier := standing.vote_of(ballot.user)):  # A repeat can reword the message or the note.
        content["message"] = content["message"] or earlier.message
        note = note or earlier.note
        if (content["message"], note) == (earlier.message, earlier.note):
            return
        escalation.votes.filter(pk=earlier.pk).delete()
    token = standing.token
    discarded = []
    if not ballot.agrees:
        token = proposals.AS_ASKED if _is_as_asked(escalation, ballot.decision) else secrets.token_hex(6)
        discarded = [vote.voter.username for vote in standing.votes if vote.voter != ballot.user]
        escalation.votes.all().delete()
    Vote.objects.create(
        escalation=escalation,
        voter=ballot.user,
        voter_name=ballot.user.username,
        via=via,
        note=note,
        token=token,
        action=ballot.decision.action,
        content=content,
    )
    record_event(
        EventType.VOTE_CAST,
        Actor.operator(ballot.user),
        escalation,
        action=ballot.decision.action,
        via=str(via),
        missing=ballot.missing,
        proposal_digest=proposals.digest(ballot.decision),
        **({"restarted": True, "discarded": discarded} if discarded else {}),
    )


def void(escalation: Escalation, keep: list[Vote]) -> None:
    """Delete every other vote, because its voter may no longer approve."""
    for vote in escalation.votes.exclude(pk__in=[vote.pk for vote in keep]).select_related("voter").defer("content"):
        vote.delete()
        record_event(EventType.VOTE_VOIDED, Actor.system(), escalation, voter=vote.voter.username)


def conclude(escalation: Escalation, decision: Decision) -> dict[str, list[object]]:
    """Give the decision every voter's message, and return the voters for its event.

    This is the last check of the count, and no path to a decision avoids it.
    """
    if not needs_votes(escalation, decision):
        return {}
    votes = list(escalation.votes.order_by("pk"))
    agreed = {proposals.digest(proposals.to_decision(vote.action, vote.content)) for vote in votes}
    if len(votes) < (escalation.approvals_required or 1) or agreed != {proposals.digest(decision)}:
        raise NotApprover("This approval doesn't have the approvals that it needs.")
    decision.message = proposals.join_messages(vote.message for vote in votes)
    return {"approved_by": [vote.voter_name for vote in votes], "approved_by_ids": [vote.voter_id for vote in votes]}


def _is_as_asked(escalation: Escalation, decision: Decision) -> bool:
    return proposals.digest(decision) == proposals.digest(proposals.as_asked(escalation))
