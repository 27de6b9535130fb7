"""The amend form. It edits the masked brief, and the action restores the secrets."""

from typing import Any

from django import forms

from escalations.cases.briefs import LOCKED_KEYS
from escalations.desk.forms import salvage
from escalations.desk.forms.decision import DecisionForm, Prefill
from escalations.desk.queries import case
from escalations.lib.exceptions import pointer_to
from escalations.lib.json.codec import canonical
from escalations.lib.json.diff import ABSENT
from escalations.lib.json.fields import parse_number
from escalations.lib.json.form_fields import (
    CountField,
    FreeField,
    LinesField,
    TextField,
    ValueField,
    build_field,
)
from escalations.lib.json.patch import merge_patch
from escalations.lib.redaction import redact
from escalations.lib.text import clip, storable
from escalations.models import Agent

_MAX_ARGUMENTS = 30
_PATCH_HELP = "It is too large to show here. Write a JSON merge patch: the keys to change, null to remove one."


class AmendForm(DecisionForm):
    """Edit the brief, or an approval's `args`. Some keys get their own field, and the rest is edited as JSON."""

    action = "resubmit"
    shortcut = "e"
    icon = "edit"
    labels = ("Amend and resubmit", "Approve")

    def add_fields(self) -> None:
        self.brief: dict[str, Any] = redact(self.escalation.brief.content)
        self.locked = {key: self.brief[key] for key in LOCKED_KEYS if key in self.brief and not self.is_approval}
        self.field_names: dict[str, str] = {}
        self.salvageable: dict[str, salvage.Piece] = {}
        if not self.is_approval:
            self._add_handoff()
        if not self.escalation.editable:
            self.name = "Approve" if self.is_approval else "Resubmit"
        elif self.is_approval:
            self._add_arguments()
        else:
            self._add_brief()

    def apply_prefill(self, prefill: Prefill) -> None:
        super().apply_prefill(prefill)
        if prefill.brief is None or not self.escalation.editable or self.is_approval:
            return
        rest = {key: value for key, value in prefill.brief.items() if key not in self.locked}
        for key, name in self.field_names.items():
            field = self._value_field(name)
            if key in rest and field.can_edit(rest[key]):
                self.initial[name] = field.to_text(rest.pop(key))
        if not self.rest_is_patch and ValueField.can_edit(rest):
            self.initial["rest"] = self._value_field("rest").to_text(rest)

    def extra_fields(self) -> dict[str, Any]:
        extra: dict[str, Any] = {}
        if name := self.cleaned_data.get("handoff"):
            payload = self.cleaned_data["payload"]
            extra["handoff"] = {"agent": name, "payload": None if payload is ABSENT else payload}
        elif self.cleaned_data.get("payload", ABSENT) is not ABSENT:
            raise forms.ValidationError({"handoff": "Choose the agent that gets this payload, or clear the payload."})
        if not self.escalation.editable:
            return extra
        if not self.is_approval:
            pieces = [self.salvageable[name] for name in self.cleaned_data.get("salvage", [])]
            return extra | {"brief": salvage.add_to_brief(self._edit(self.brief), pieces)}
        call = self.brief["call"]
        args = self._edit(call["args"]) if "rest" in self.fields else self.cleaned_data.get("args", ABSENT)
        return {} if args is ABSENT else {"brief": self.brief | {"call": call | {"args": args}}}

    def _add_brief(self) -> None:
        goal = "task" if self.brief.get("task") else "goal"
        candidates: list[tuple[str, str, type[ValueField]]] = [
            (goal, goal.capitalize(), TextField),
            ("acceptance_criteria", "Acceptance criteria", LinesField),
            ("constraints", "Constraints", LinesField),
            ("retry_budget", "Retry budget", CountField),
        ]
        for key, label, field_class in candidates:
            value = self.brief.get(key, ABSENT)
            if value is ABSENT or field_class.can_edit(value):
                self._add_key(key, key, field_class(value, label=label), "/brief")
            elif ValueField.can_edit(value):
                self._add_key(key, key, build_field(value, label=label), "/brief")
        if "retry_budget" in self.fields:
            self.fields["retry_budget"].widget.attrs["placeholder"] = "3"
        self._add_rest(self.brief, "/brief", "The rest of the brief")
        self._add_salvage()

    def _add_arguments(self) -> None:
        args = self.brief["call"].get("args", ABSENT)
        if isinstance(args, dict):
            keys = (
                [key for key, value in args.items() if ValueField.can_edit(value)] if ValueField.can_edit(args) else []
            )
            for index, key in enumerate(keys[:_MAX_ARGUMENTS]):
                field = build_field(args[key], label=storable(clip(key, 100)) or '""')
                self._add_key(key, f"arg-{index}", field, "/brief/call/args")
            self._add_rest(args, "/brief/call/args", "Other arguments")
        elif args is not ABSENT and ValueField.can_edit(args):
            self.add("args", build_field(args, label="Arguments"), "/brief/call/args")

    def _add_key(self, key: str, name: str, field: ValueField, parent: str) -> None:
        self.field_names[key] = name
        self.add(name, field, pointer_to(parent, key))

    def _add_rest(self, edited: dict[str, Any], pointer: str, label: str) -> None:
        rest = {key: value for key, value in edited.items() if key not in self.field_names and key not in self.locked}
        self.rest_is_patch = not ValueField.can_edit(rest)
        self.pointers[pointer] = "rest"
        if self.rest_is_patch:
            self.fields["rest"] = ValueField({}, label=f"{label}, as a patch", help_text=_PATCH_HELP)
        else:
            self.fields["rest"] = ValueField(rest, label=f"{label}, as JSON")

    def _add_salvage(self) -> None:
        seen = parse_number(self.data.get("seen"))
        count = self.escalation.task.attempt_count
        attempts = case.latest_results(self.escalation, count if seen is None else int(min(max(seen, 0), count)))
        self.salvageable = salvage.find_pieces(attempts)
        if self.salvageable:
            self.fields["salvage"] = forms.MultipleChoiceField(
                label="Salvaged work to hand on",
                choices=[(name, piece.label) for name, piece in self.salvageable.items()],
                required=False,
                widget=forms.CheckboxSelectMultiple,
            )

    def _add_handoff(self) -> None:
        others = Agent.objects.filter(queue_id=self.escalation.queue_id).exclude(pk=self.escalation.agent_id)
        if names := list(others.order_by("name").values_list("name", flat=True)):
            choices = [("", f"Nobody: {self.escalation.agent.name} runs it"), *((name, name) for name in names)]
            self.fields["handoff"] = forms.ChoiceField(label="Hand off to", choices=choices, required=False)
            self.fields["payload"] = FreeField(label="Payload for that agent", help_text="JSON, or text.")

    def _edit(self, original: dict[str, Any]) -> dict[str, Any]:
        """Apply the form's values. Existing keys keep their order, and new ones go last."""
        rest = {} if self.cleaned_data["rest"] is ABSENT else self.cleaned_data["rest"]
        if not isinstance(rest, dict):
            raise forms.ValidationError({"rest": 'This must be a JSON object, such as {"key": "value"}.'})
        if self.rest_is_patch:
            values = merge_patch(original, rest)
        else:
            values = {key: original[key] for key in (*self.field_names, *self.locked) if key in original} | rest
        for key, name in self.field_names.items():
            entered = self.cleaned_data[name]
            if entered is self._value_field(name).original:
                continue
            if key in rest and (entered is ABSENT or canonical(rest[key]) != canonical(entered)):
                raise forms.ValidationError({"rest": f"{key} is changed both here and in its own field. Keep one."})
            values[key] = entered
        return {key: values[key] for key in original | values if values.get(key, ABSENT) is not ABSENT}

    def _value_field(self, name: str) -> ValueField:
        field = self.fields[name]
        assert isinstance(field, ValueField)
        return field
