"""Accept, Go ahead and Agree: the decisions that take one click, because there is nothing to fill in."""

from dataclasses import dataclass

from django import forms

from escalations.approvals.queries import get_standing
from escalations.cases import confidence
from escalations.cases.actions.deciding import build_decision
from escalations.cases.decisions import DecisionInput
from escalations.desk.attempts.timeline import Timeline
from escalations.lib.exceptions import Invalid
from escalations.models import Action, Decision, Escalation, Kind


@dataclass(frozen=True, slots=True)
class Shortcuts:
    attempt: int | None  # The one to accept.
    confidence: float | None  # What a go-ahead passes.

    def __bool__(self) -> bool:
        return self.attempt is not None or self.confidence is not None

    @property
    def percent(self) -> str:
        return f"{(self.confidence or 0) * 100:g}%"


def offer_shortcuts(escalation: Escalation, timeline: Timeline) -> Shortcuts:
    if not escalation.is_open or escalation.kind != Kind.FAILURE:
        return Shortcuts(None, None)
    attempt = None
    to_pass = None
    # The timeline is loaded already, and spares most cases the query.
    shows_success = any(entry.outlines[-1]["failure_type"] == "success" for entry in timeline.entries)
    if shows_success and Action.RESOLVE in escalation.allowed_actions:
        attempt = confidence.offered_attempt(escalation)
    if Action.RESUBMIT in escalation.allowed_actions:
        to_pass = confidence.confidence_to_pass(escalation, escalation.task.attempt_count)
    return Shortcuts(attempt, to_pass)


class ShortcutForm(forms.Form):
    shortcut = forms.ChoiceField(choices=[("accept", "Accept"), ("go_ahead", "Go ahead"), ("agree", "Agree")])
    # What the page showed.
    attempt = forms.IntegerField(required=False, min_value=1, max_value=2**31 - 1)
    seen = forms.IntegerField(min_value=0, max_value=2**31 - 1)
    follow_up = forms.IntegerField(required=False, min_value=1, max_value=2**63 - 1)
    proposal = forms.CharField(required=False)

    def build_decision(self, escalation: Escalation) -> Decision:
        """Return the decision, unsaved, or raise `Invalid`."""
        if not self.is_valid():
            raise Invalid.at("", "This form is damaged. Reload the page.")
        values = self.cleaned_data
        if values["shortcut"] == "agree":
            if not (standing := get_standing(escalation)):
                raise Invalid.at("", "There is no proposal to agree with.")
            return standing.agree()
        follow_up = escalation.follow_ups.filter(pk=values["follow_up"] or 0).first()
        given = DecisionInput(Action.RESUBMIT.value)
        if values["shortcut"] == "accept":
            given = DecisionInput(Action.RESOLVE.value, accept=True, attempt=values["attempt"])
        return build_decision(escalation, given, follow_up, values["seen"])
