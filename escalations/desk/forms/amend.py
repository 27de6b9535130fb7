"""The form that amends a brief and resubmits it. It works on the masked brief; the action puts the secrets back."""

from typing import Any

from django import forms

from escalations.cases.briefs import LOCKED_KEYS
from escalations.desk.forms import salvage
from escalations.desk.forms.decision import DecisionForm, Start
from escalations.desk.queries import case
from escalations.lib.exceptions import pointer_to
from escalations.lib.json.codec import canonical
from escalations.lib.json.fields import parse_number
from escalations.lib.json.form_fields import ABSENT, CountField, FreeField, LinesField, TextField, ValueField, field_for
from escalations.lib.json.patch import merge_patch
from escalations.lib.redaction import redact
from escalations.lib.text import clip, storable
from escalations.models import Agent

_MAX_ARGUMENTS = 30


class AmendForm(DecisionForm):
    """Some keys of the edited object, which is the brief or an approval's `args`, get a field; the rest is JSON."""

    action, key, symbol, names = "resubmit", "e", "edit", ("Amend and resubmit", "Approve")

    def add_fields(self) -> None:
        self.brief: dict[str, Any] = redact(self.escalation.brief.content)
        self.locked = {key: self.brief[key] for key in LOCKED_KEYS if key in self.brief and not self.is_approval}
        self.keys: dict[str, str] = {}
        self.salvageable: dict[str, salvage.Piece] = {}
        if not self.is_approval:
            self._add_handoff()
        if not self.escalation.editable:
            self.name = "Approve" if self.is_approval else "Resubmit"
        elif self.is_approval:
            self._add_arguments()
        else:
            self._add_brief()

    def start_from(self, start: Start) -> None:
        super().start_from(start)
        if start.brief is None or not self.escalation.editable or self.is_approval:
            return
        rest = {key: value for key, value in start.brief.items() if key not in self.locked}
        for key, name in self.keys.items():
            field = self._value_field(name)
            if key in rest and field.fits(rest[key]):
                self.initial[name] = field.show(rest.pop(key))
        if not self.rest_is_patch and ValueField.fits(rest):
            self.initial["rest"] = self._value_field("rest").show(rest)

    def particulars(self) -> dict[str, Any]:
        particulars: dict[str, Any] = {}
        if name := self.cleaned_data.get("handoff"):
            payload = self.cleaned_data["payload"]
            particulars["handoff"] = {"agent": name, "payload": None if payload is ABSENT else payload}
        elif self.cleaned_data.get("payload", ABSENT) is not ABSENT:
            raise forms.ValidationError({"handoff": "Choose the agent that gets this payload, or clear the payload."})
        if not self.escalation.editable:
            return particulars
        if not self.is_approval:
            pieces = [self.salvageable[name] for name in self.cleaned_data.get("salvage", [])]
            return particulars | {"brief": salvage.carry(self._edit(self.brief), pieces)}
        call = self.brief["call"]
        args = self._edit(call["args"]) if "rest" in self.fields else self.cleaned_data.get("args", ABSENT)
        return {} if args is ABSENT else {"brief": self.brief | {"call": call | {"args": args}}}

    def _add_brief(self) -> None:
        goal = "task" if self.brief.get("task") else "goal"
        wanted: list[tuple[str, str, type[ValueField]]] = [
            (goal, goal.capitalize(), TextField),
            ("acceptance_criteria", "Acceptance criteria", LinesField),
            ("constraints", "Constraints", LinesField),
            ("retry_budget", "Retry budget", CountField),
        ]
        for key, label, kind in wanted:
            value = self.brief.get(key, ABSENT)
            if value is ABSENT or kind.fits(value):
                self._add_key(key, key, kind(value, label=label), "/brief")
            elif ValueField.fits(value):
                self._add_key(key, key, field_for(value, label=label), "/brief")
        if "retry_budget" in self.fields:
            self.fields["retry_budget"].widget.attrs["placeholder"] = "3"
        self._add_rest(self.brief, "/brief", "The rest of the brief")
        self._add_salvage()

    def _add_arguments(self) -> None:
        args = self.brief["call"].get("args", ABSENT)
        if isinstance(args, dict):
            keys = [key for key, value in args.items() if ValueField.fits(value)] if ValueField.fits(args) else []
            for index, key in enumerate(keys[:_MAX_ARGUMENTS]):
                field = field_for(args[key], label=storable(clip(key, 100)) or '""')
                self._add_key(key, f"arg-{index}", field, "/brief/call/args")
            self._add_rest(args, "/brief/call/args", "Other arguments")
        elif args is not ABSENT and ValueField.fits(args):
            self.add("args", field_for(args, label="Arguments"), "/brief/call/args")

    def _add_key(self, key: str, name: str, field: ValueField, parent: str) -> None:
        self.keys[key] = name
        self.add(name, field, pointer_to(parent, key))

    def _add_rest(self, edited: dict[str, Any], pointer: str, label: str) -> None:
        rest = {key: value for key, value in edited.items() if key not in self.keys and key not in self.locked}
        self.rest_is_patch = not ValueField.fits(rest)
        self.pointers[pointer] = "rest"
        if self.rest_is_patch:
            help_text = (
                "It is too large to show here. Write a JSON merge patch: the keys to change, null to remove one."
            )
            self.fields["rest"] = ValueField({}, label=f"{label}, as a patch", help_text=help_text)
        else:
            self.fields["rest"] = ValueField(rest, label=f"{label}, as JSON")

    def _add_salvage(self) -> None:
        seen = parse_number(self.data.get("seen"))
        count = self.escalation.task.attempt_count
        attempts = case.latest_results(self.escalation, count if seen is None else int(min(max(seen, 0), count)))
        self.salvageable = salvage.pieces_of(attempts)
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
        """Its keys stay in their order, and new ones go last."""
        rest = {} if self.cleaned_data["rest"] is ABSENT else self.cleaned_data["rest"]
        if not isinstance(rest, dict):
            raise forms.ValidationError({"rest": 'This must be a JSON object, such as {"key": "value"}.'})
        if self.rest_is_patch:
            values = merge_patch(original, rest)
        else:
            values = {key: original[key] for key in (*self.keys, *self.locked) if key in original} | rest
        for key, name in self.keys.items():
            typed = self.cleaned_data[name]
            if typed is self._value_field(name).original:
                continue
            if key in rest and (typed is ABSENT or canonical(rest[key]) != canonical(typed)):
                raise forms.ValidationError({"rest": f"{key} is changed both here and in its own field. Keep one."})
            values[key] = typed
        return {key: values[key] for key in original | values if values.get(key, ABSENT) is not ABSENT}

    def _value_field(self, name: str) -> ValueField:
        field = self.fields[name]
        assert isinstance(field, ValueField)
        return field
