import secrets
from typing import Any

from django import forms

from escalations.batches.parsing import DEFAULT_CANARIES, MAX_CANARIES, check_batch_decision
from escalations.cases.briefs import LOCKED_KEYS
from escalations.cases.decision_templates import DecisionTemplate
from escalations.cases.decisions import DecisionInput, parse_decision
from escalations.lib.exceptions import Invalid
from escalations.lib.json.diff import ABSENT
from escalations.lib.json.form_fields import CountField, FreeField, LinesField, ValueField, textarea
from escalations.models import Action
from escalations.models.batches import Batch

_ACTION_FIELDS = {Action.RESUBMIT: ("constraints", "retry_budget", "patch", "canary"), Action.RESOLVE: ("result",)}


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
    # An idempotency key, against double clicks.
    key = forms.CharField(initial=secrets.token_urlsafe, required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any, earlier: Batch | None) -> None:
        """Start from an earlier batch's decision, unless it has a secret or a handoff, which the form can't hold."""
        if earlier and earlier.content == earlier.masked_content and not earlier.template.decision.handoff:
            self.template = earlier.masked_template
        else:
            self.template = DecisionTemplate(DecisionInput(Action.RESUBMIT))
        decision = self.template.decision
        initial = {
            "action": decision.action,
            "message": decision.message,
            "note": decision.note,
            "result": FreeField().to_text(decision.result if decision.has_result else ABSENT),
            "constraints": "\n".join(self.template.additions.get("constraints", [])),
            "patch": ValueField().to_text(decision.patch or ABSENT),
        }
        super().__init__(data, initial=initial)

    @property
    def canary_count(self) -> int:
        count = getattr(self, "cleaned_data", {}).get("canary")
        return count if isinstance(count, int) else DEFAULT_CANARIES

    def clean(self) -> None:
        """Update `template`. The page hides the fields of other actions, so they are ignored."""
        for action, names in _ACTION_FIELDS.items():
            if action != self.cleaned_data.get("action"):
                for name in names:
                    self.errors.pop(name, None)
                    self.cleaned_data[name] = ABSENT
        if self.errors:
            return
        data = {name: value for name, value in self.cleaned_data.items() if value is not ABSENT}
        body = {name: data[name].replace("\r\n", "\n") for name in ("action", "message", "note")}
        body["patch"] = self._build_patch(data) or None
        if "result" in data:
            body["result"] = data["result"]
        try:
            decision = parse_decision(body)
            check_batch_decision(decision)
        except Invalid as invalid:
            for error in invalid.errors:
                self.add_error(error.pointer.split("/")[1], error.detail.replace("`", ""))
        else:
            additions = {"constraints": data["constraints"]} if data.get("constraints") else {}
            self.template = DecisionTemplate(decision, additions)

    def _build_patch(self, data: dict[str, Any]) -> dict[str, Any]:
        patch = data.get("patch", {})
        if not isinstance(patch, dict):
            raise forms.ValidationError({"patch": 'This must be a JSON object, such as {"key": "value"}.'})
        for key in LOCKED_KEYS:
            if key in patch:
                raise forms.ValidationError({"patch": f"A brief’s {key} can’t be changed or removed."})
        return patch | ({"retry_budget": data["retry_budget"]} if "retry_budget" in data else {})
