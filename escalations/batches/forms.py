import secrets
from dataclasses import replace
from typing import Any

from django import forms

from escalations.batches.parsing import DEFAULT_CANARIES, MAX_CANARIES, check_batch_decision
from escalations.batches.queries import schemas_with_formats
from escalations.batches.reuse import restore_patch, restore_value
from escalations.cases.briefs import LOCKED_KEYS
from escalations.cases.decision_templates import DecisionTemplate
from escalations.cases.decisions import DecisionInput, parse_decision
from escalations.lib.exceptions import Invalid
from escalations.lib.json import result_schemas
from escalations.lib.json.diff import ABSENT
from escalations.lib.json.form_fields import CountField, FreeField, LinesField, ValueField, textarea
from escalations.lib.json.paths import format_path
from escalations.lib.redaction import UntraceableMask
from escalations.models import Action, EscalationQuerySet
from escalations.models.batches import Batch

_MAX_SCHEMAS = 10  # Checking one can take a child process.
_ACTION_FIELDS = {
    Action.RESUBMIT: ("constraints", "retry_budget", "patch", "canary", "handoff"),
    Action.RESOLVE: ("result",),
}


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
    canary = forms.IntegerField(label="Canaries", min_value=1, max_value=MAX_CANARIES, required=False)
    note = forms.CharField(label="Note for people", required=False, widget=textarea(), help_text="No agent sees it.")
    # An idempotency key, against double clicks.
    key = forms.CharField(initial=secrets.token_urlsafe, required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any, selected: EscalationQuerySet, earlier: Batch | None) -> None:
        """Start from an earlier batch's decision, if there is one."""
        self.selected = selected
        self.earlier = earlier
        blank = DecisionTemplate(DecisionInput(Action.RESUBMIT))
        # The same decision twice: as it is sent, and as the form shows it, with the earlier batch's secrets masked.
        self.template = earlier.template if earlier else blank
        self.shown_template = earlier.masked_template if earlier else blank
        decision = self.shown_template.decision
        initial = {
            "action": decision.action,
            "message": decision.message,
            "note": decision.note,
            "result": FreeField().to_text(decision.result if decision.has_result else ABSENT),
            "constraints": "\n".join(self.shown_template.additions.get("constraints", [])),
            "patch": ValueField().to_text(decision.patch or ABSENT),
            "canary": (earlier and earlier.canary_count) or DEFAULT_CANARIES,
        }
        super().__init__(data, initial=initial)
        if decision.handoff:
            label = f"Hand off to {decision.handoff['agent']}, as the earlier batch did"
            self.fields["handoff"] = forms.BooleanField(label=label, initial=True, required=False)

    @property
    def canary_count(self) -> int:
        count = getattr(self, "cleaned_data", self.initial).get("canary")
        return count if isinstance(count, int) else DEFAULT_CANARIES

    def clean(self) -> None:
        """Update the templates. The page hides the fields of other actions, so they are ignored."""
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
        if data.get("handoff") and self.earlier:
            body["handoff"] = self.earlier.masked_template.decision.handoff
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
            self.shown_template = DecisionTemplate(decision, additions)
            self.template = self._restore_secrets(self.earlier) if self.earlier else self.shown_template
            # A page from version 1.0 has no Text/JSON select, and promised no check of formats.
            if decision.has_result and "result-as" in self.data and not self.errors:
                self._check_formats(self.template.decision.result)

    def _check_formats(self, result: Any) -> None:
        """Refuse a result that only `format` rules out. The batch skips a case for any other mismatch."""
        for schema in schemas_with_formats(self.selected, _MAX_SCHEMAS):
            errors = result_schemas.page_errors(result, schema)
            if errors and not result_schemas.result_errors(result, schema):
                for path, message in errors:
                    place = format_path(path)
                    self.add_error("result", f"{place}: {message}" if place else message)
                return

    def _restore_secrets(self, earlier: Batch) -> DecisionTemplate:
        versions = (self.shown_template, earlier.masked_template, earlier.template)
        restored = {}
        for name in ("message", "result", "patch", "handoff", "constraints"):
            restore = restore_patch if name == "patch" else restore_value
            values = (each.additions if name == "constraints" else getattr(each.decision, name) for each in versions)
            try:
                restored[name] = restore(*values)
            except UntraceableMask as error:
                self.add_error(name, str(error))
        additions = restored.pop("constraints", {})
        return DecisionTemplate(replace(self.shown_template.decision, **restored), additions)

    def _build_patch(self, data: dict[str, Any]) -> dict[str, Any]:
        patch = data.get("patch", {})
        if not isinstance(patch, dict):
            raise forms.ValidationError({"patch": 'This must be a JSON object, such as {"key": "value"}.'})
        for key in LOCKED_KEYS:
            if key in patch:
                raise forms.ValidationError({"patch": f"A brief’s {key} can’t be changed or removed."})
        return patch | ({"retry_budget": data["retry_budget"]} if "retry_budget" in data else {})
