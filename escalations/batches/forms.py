"""The forms that make a batch and a rule."""

import secrets
from typing import Any

from django import forms

from escalations.batches.parsing import DEFAULT_CANARIES, MAX_CANARIES, check_batch_decision
from escalations.cases.briefs import LOCKED_KEYS
from escalations.cases.decision_templates import DecisionTemplate
from escalations.cases.decisions import parse_decision
from escalations.lib.exceptions import Invalid
from escalations.lib.json.form_fields import ABSENT, CountField, FreeField, LinesField, ValueField, textarea
from escalations.models import Action

_FIELDS_OF = {Action.RESUBMIT: ("constraints", "retry_budget", "patch", "canary"), Action.RESOLVE: ("result",)}


class BatchForm(forms.Form):
    use_required_attribute = False

    action = forms.ChoiceField(
        label="Decision",
        choices=[(Action.RESUBMIT, "Resubmit"), (Action.RESOLVE, "Resolve"), (Action.ABORT, "Abort")],
        initial=Action.RESUBMIT,
        widget=forms.RadioSelect,
    )
    message = forms.CharField(label="Message to the agents", required=False, widget=textarea())
    result = FreeField(label="Result for each task", help_text="JSON, or text.")
    constraints = LinesField(label="Add constraints", help_text="They go after each task’s own.")
    retry_budget = CountField(label="Set the retry budget")
    patch = ValueField(
        label="Other changes, as a JSON merge patch",
        help_text='For example {"context": {"region": "eu"}}. Keys that it leaves out stay, and null removes one.',
    )
    canary = forms.IntegerField(
        label="Canaries", initial=DEFAULT_CANARIES, min_value=1, max_value=MAX_CANARIES, required=False
    )
    note = forms.CharField(label="Note for people", required=False, widget=textarea(), help_text="No agent sees it.")
    # Makes a second click on the same page harmless.
    key = forms.CharField(initial=secrets.token_urlsafe, required=False, widget=forms.HiddenInput)

    template: DecisionTemplate

    @property
    def canaries(self) -> int:
        typed = getattr(self, "cleaned_data", {}).get("canary")
        return typed if isinstance(typed, int) else DEFAULT_CANARIES

    @staticmethod
    def initial_from(masked: DecisionTemplate) -> dict[str, Any]:
        decision = masked.decision
        return {
            "action": decision.action,
            "message": decision.message,
            "note": decision.note,
            "result": FreeField().show(decision.result if decision.has_result else ABSENT),
            "constraints": "\n".join(masked.additions.get("constraints", [])),
            "patch": ValueField().show(decision.patch or ABSENT),
        }

    def clean(self) -> None:
        """What was typed for another action is hidden on the page, and counts for nothing."""
        action = self.cleaned_data.get("action")
        for name in (name for other, names in _FIELDS_OF.items() if other != action for name in names):
            self.errors.pop(name, None)
            self.cleaned_data[name] = ABSENT
        if self.errors:
            return
        typed = {name: value for name, value in self.cleaned_data.items() if value is not ABSENT}
        body = {name: typed[name].replace("\r\n", "\n") for name in ("action", "message", "note")}
        body |= {"patch": self._patch(typed) or None} | ({"result": typed["result"]} if "result" in typed else {})
        try:
            decision = parse_decision(body)
            check_batch_decision(decision)
        except Invalid as invalid:
            for fault in invalid.errors:
                self.add_error(fault.pointer.split("/")[1], fault.detail.replace("`", ""))
        else:
            self.template = DecisionTemplate(
                decision, {"constraints": lines} if (lines := typed.get("constraints")) else {}
            )

    def _patch(self, typed: dict[str, Any]) -> dict[str, Any]:
        patch = typed.get("patch", {})
        if not isinstance(patch, dict):
            raise forms.ValidationError({"patch": 'This must be a JSON object, such as {"key": "value"}.'})
        if locked := next((key for key in LOCKED_KEYS if key in patch), None):
            raise forms.ValidationError({"patch": f"A brief’s {locked} can’t be changed or removed."})
        return patch | ({"retry_budget": typed["retry_budget"]} if "retry_budget" in typed else {})
