from dataclasses import dataclass

from django.utils.functional import cached_property

from escalations.accounts.queries import get_operators
from escalations.approvals import proposals
from escalations.models import Decision, Escalation, EscalationQuerySet, User
from escalations.models.approvals import Vote

_MAX_NAMES = 8


@dataclass(frozen=True)
class Standing:
    """Who may approve an approval, and how far its count has come."""

    escalation: Escalation
    required: int
    approvers: list[User] | None  # None if any operator may approve.
    eligible: list[User]  # The approvers who are operators now.
    votes: list[Vote]

    @property
    def missing(self) -> int:
        return max(self.required - len(self.votes), 0)

    @property
    def needed(self) -> list[User]:
        return [user for user in self.eligible if not self.has_voted(user)]

    @property
    def voter_names(self) -> str:
        return _join([vote.voter_name for vote in self.votes], "and")

    @property
    def can_be_met(self) -> bool:
        return len(self.eligible) >= self.required

    @property
    def problem(self) -> str:
        if self.can_be_met:
            return ""
        who = f"only {join_names(self.eligible)}" if self.eligible else "nobody"
        return f"It needs {self.required} approval{'s' if self.required > 1 else ''}, and {who} may approve it."

    @property
    def token(self) -> str:
        """Names the proposal, so that a vote can say what its voter was shown."""
        return self.votes[0].token if self.votes else proposals.AS_ASKED

    @property
    def is_changed(self) -> bool:
        """Whether the votes are for an edited call, or for an answer."""
        return self.token != proposals.AS_ASKED

    @property
    def is_as_asked(self) -> bool:
        """Whether the agent would get only its own call back, with no message."""
        return not (self.is_changed or self.proposal.message)

    @cached_property
    def proposal(self) -> Decision:
        """What is being voted on, unmasked, with the voters' messages so far."""
        decision = self.agree()
        decision.message = proposals.join_messages(vote.message for vote in self.votes)
        return decision

    def agree(self, note: str = "") -> Decision:
        """An unsaved decision for exactly the proposal, which adds no message."""
        if self.votes and self.votes[0].content:
            decision = proposals.to_decision(self.votes[0].action, self.votes[0].content)
        else:
            decision = proposals.as_asked(self.escalation)
        if not proposals.is_message_only(decision):
            decision.message = ""
        decision.note = note
        return decision

    def is_proposal(self, decision: Decision) -> bool:
        return proposals.digest(decision) == proposals.digest(self.proposal)

    def may_approve(self, user: User) -> bool:
        return user in self.eligible

    def has_voted(self, user: User) -> bool:
        return self.vote_of(user) is not None

    def vote_of(self, user: User) -> Vote | None:
        return next((vote for vote in self.votes if vote.voter_id == user.pk), None)


def get_standing(escalation: Escalation, *, for_list: bool = False) -> Standing | None:
    """None, without a query, if any one operator may decide the escalation."""
    if escalation.approvals_required is None:
        return None
    approvers = None
    eligible = get_operators(escalation.queue_id)
    if escalation.approver_ids is not None:
        approvers = list(User.objects.filter(pk__in=escalation.approver_ids).order_by("username"))
        eligible = eligible.filter(pk__in=escalation.approver_ids)
    users = list(eligible)
    stored = escalation.votes.select_related("voter").order_by("pk")
    votes = list(stored.defer("content") if for_list else stored)
    if escalation.is_open:
        votes = [vote for vote in votes if vote.voter in users]
    return Standing(escalation, escalation.approvals_required, approvers, users, votes)


def open_restricted(queue_id: int) -> EscalationQuerySet:
    """The queue's open approvals that name approvers or need several."""
    return Escalation.objects.open_or_overdue().filter(queue=queue_id, approvals_required__isnull=False)


def join_names(users: list[User], word: str = "and") -> str:
    return _join([user.username for user in users], word)


def _join(names: list[str], word: str) -> str:
    if len(names) > _MAX_NAMES:
        names = [*names[:_MAX_NAMES], f"{len(names) - _MAX_NAMES} more"]
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else "".join(names)
