"""The decisions that a case offers in Slack, with the desk's words and forms."""

from dataclasses import dataclass, field
from typing import Any

from django.forms import BoundField
from django.http import QueryDict
from django.utils.functional import cached_property

from escalations.approvals.queries import get_standing
from escalations.cases import confidence
from escalations.cases.actions.deciding import build_decision
from escalations.cases.decisions import parse_decision
from escalations.desk.forms.bar import form_classes
from escalations.desk.forms.decision import DecisionForm
from escalations.desk.forms.resolve import ResolveForm
from escalations.lib.exceptions import InputError, Invalid
from escalations.lib.json import codec
from escalations.models import Action, Decision, Escalation, FollowUp, Kind
from escalations.slack import inputs
from escalations.slack.cards.calls import show_proposal
from escalations.slack.shown import Shown

ACCEPT = "accept"
GO_AHEAD = "go_ahead"
AGREE = "agree"  # A vote for the approvers' proposal, exactly as it stands.
NAMES = (*Action.values, ACCEPT, GO_AHEAD, AGREE)

_MAX_FIELDS = 10
_MAX_BRIEF = 50_000  # Masking a longer one could outlast Slack's three seconds.


@dataclass(frozen=True)
class Choice:
    name: str
    label: str
    needs_desk: bool = False
    form: DecisionForm | None = None  # Unbound. Without one, there is only a message and a note to fill in.
    fields: list[BoundField] = field(default_factory=list)  # The form's main fields that a modal shows.


class Case:
    """An escalation as it is now."""

    def __init__(self, escalation: Escalation) -> None:
        self.escalation = escalation
        self.is_approval = escalation.kind == Kind.APPROVAL
        self.follow_up: FollowUp | None = escalation.follow_ups.select_related("brief").last()
        self.standing = get_standing(escalation)

    @cached_property
    def call_blocks(self) -> list[dict[str, Any]] | None:
        return show_proposal(self.escalation, self.standing)

    @cached_property
    def offered_attempt(self) -> int | None:
        may_accept = self.escalation.kind == Kind.FAILURE and Action.RESOLVE in self.escalation.allowed_actions
        return confidence.offered_attempt(self.escalation) if may_accept else None

    def choices(self) -> list[Choice]:
        names = (ACCEPT, GO_AHEAD, AGREE, *form_classes(self.escalation))
        return [choice for name in names if (choice := self.get_choice(name))]

    def get_choice(self, name: str) -> Choice | None:
        """Return None if the case doesn't offer it."""
        escalation = self.escalation
        if name == ACCEPT:
            return Choice(name, "Accept") if self.offered_attempt else None
        if name == GO_AHEAD:
            is_offered = (
                escalation.reason == confidence.LOW_CONFIDENCE and Action.RESUBMIT in escalation.allowed_actions
            )
            return Choice(name, "Go ahead") if is_offered else None
        if name == AGREE:
            return self._agreement()
        if name not in escalation.allowed_actions:
            return None
        if name == Action.RESUBMIT and self.is_approval:
            return self._approval()
        if name == Action.RESUBMIT and len(codec.dumps((self.follow_up or escalation).brief.content)) > _MAX_BRIEF:
            return Choice(name, "Resubmit")
        form = form_classes(escalation)[name](escalation, self.follow_up)
        fields = [each for each in form.main_fields if inputs.is_simple(each)]
        # A brief's field can be left out, as it then keeps its value. A result's can't.
        needs_desk = isinstance(form, ResolveForm) and not len(form.main_fields) == len(fields) <= _MAX_FIELDS
        return Choice(name, form.name, needs_desk, form, fields)

    def build_decision(self, choice: Choice, shown: Shown, entered: dict[str, str]) -> Decision:
        """Return the decision, unsaved, or raise `Invalid` with an input's name in each pointer."""
        texts = {name: entered.get(name, "") for name in ("message", "note")}
        if choice.form:
            return self._submit_form(choice, shown, texts | entered)
        if choice.name == AGREE:
            assert self.standing
            return self.standing.agree(texts["note"])
        body: dict[str, Any] = {"action": Action.RESUBMIT.value}
        if choice.name == ACCEPT:
            body = {"action": Action.RESOLVE.value, "accept": True, "attempt": shown.attempt}
        return build_decision(self.escalation, parse_decision(body | texts), self.follow_up, shown.seen)

    @property
    def _takes_votes(self) -> bool:
        return bool(self.standing and (self.standing.required > 1 or not self.standing.is_as_asked))

    def _agreement(self) -> Choice | None:
        if not (
            self.standing and self._takes_votes and self.standing.proposal.action in self.escalation.allowed_actions
        ):
            return None
        label = "Approve" if self.standing.proposal.action == Action.RESUBMIT else "Agree to the answer"
        return Choice(AGREE, label, needs_desk=self.call_blocks is None)

    def _approval(self) -> Choice | None:
        if not (self.standing and self._takes_votes):
            return Choice(Action.RESUBMIT.value, "Approve", needs_desk=self.call_blocks is None)
        if self.standing.proposal.action == Action.RESOLVE:  # Approving would drop the answer that others voted for.
            return Choice(Action.RESUBMIT.value, "Approve", needs_desk=True)
        return None

    def _submit_form(self, choice: Choice, shown: Shown, entered: dict[str, str]) -> Decision:
        assert choice.form
        data = QueryDict(mutable=True)
        data.update({"seen": str(shown.seen), "placeholders": "1"})
        data.update({name: entered[name] for name in ("message", "note")})
        for each in choice.fields:
            data.update(inputs.read(each, entered))
        form = type(choice.form)(self.escalation, self.follow_up, data)
        if not form.is_valid():
            raise Invalid(*(InputError(f"/{name}", str(text)) for name, texts in form.errors.items() for text in texts))
        assert form.decision
        return form.decision
