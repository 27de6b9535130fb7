"""The amend form. It edits the masked brief, and the action restores the secrets."""

from typing import Any, Self
from urllib.parse import urlencode

from django import forms
from django.http import QueryDict

from escalations.cases.briefs import LOCKED_KEYS
from escalations.desk.forms import salvage
from escalations.desk.forms.agents import AgentChoices, AgentField
from escalations.desk.forms.decision import Prefill, Withheld
from escalations.desk.forms.editing import EditingForm
from escalations.desk.queries import case
from escalations.lib.json.codec import as_text
from escalations.lib.json.diff import ABSENT
from escalations.lib.json.edits import find_edits, get_value, is_same
from escalations.lib.json.fields import parse_number
from escalations.lib.json.form_fields import (
    CountField,
    FreeField,
    LinesField,
    TextField,
    ValueField,
    build_field,
)
from escalations.lib.json.patch import patch_between
from escalations.lib.redaction import MASK
from escalations.models import Agent

_SECRET_CHANGED = "The agent changed this value too, and it holds a secret. Make your edit again if it still applies."
_UNREADABLE = "The agent changed this field, and your version has an error, so the two couldn’t be merged."


class AmendForm(EditingForm):
    def add_fields(self) -> None:
        super().add_fields()
        self.brief = self._hide_pictures(self.brief)
        self.locked = {key: self.brief[key] for key in LOCKED_KEYS if key in self.brief}
        self.salvageable: dict[str, salvage.Piece] = {}
        self._add_handoff()
        if self.escalation.editable:
            self._add_brief()
        else:
            self.name = "Resubmit"

    def apply_prefill(self, prefill: Prefill) -> None:
        super().apply_prefill(prefill)
        if prefill.handoff:
            self._prefill_handoff(prefill.handoff)
        if not self.escalation.editable:
            return
        texts = self._to_texts(self.pictures.hide(prefill.brief) or self.brief)
        self.initial.update(texts)
        # Read the fields back, so that the diff shows what they would send.
        data = QueryDict(urlencode(texts | {"placeholders": "1"}, errors="replace"))
        filled = AmendForm(self.escalation, self.shown_follow_up, data)
        filled.full_clean()
        self.edited_brief = filled.edited_brief

    def rebase_values(self, fresh: Self) -> dict[str, str]:
        if not self.is_allowed or not self.escalation.editable:
            return {}
        self.full_clean()
        unreadable = {name for name in (*self.field_names.values(), "rest") if not self._is_readable(name)}
        try:
            edited = self._edit(self.brief)
        except forms.ValidationError:
            unreadable.add("rest")
            self.cleaned_data.pop("rest", None)
            edited = self._edit(self.brief)
        brief = fresh.brief
        for edit in find_edits(self.brief, edited):
            before, after = (get_value(form.base_brief.content, edit.path) for form in (self, fresh))
            # The mask would stand for the new secret, in text that was written around the old one.
            if edit.new is not ABSENT and MASK in as_text(edit.value) and not is_same(before, after):
                fresh.withheld.append(Withheld(".".join(edit.path), edit.value, _SECRET_CHANGED))
            else:
                brief = edit.apply(brief)
        texts = fresh._to_texts(brief)
        for name in unreadable:
            if name in texts and self.fields[name].initial == fresh.fields[name].initial:
                del texts[name]
            else:
                fresh.withheld.append(Withheld(str(self[name].label), self[name].data, _UNREADABLE))
        return texts

    def build_brief(self) -> dict[str, Any] | None:
        if not self.escalation.editable:
            return None
        pieces = [self.salvageable[name] for name in self.cleaned_data.get("salvage", [])]
        return salvage.add_to_brief(self._restore_pictures(self._edit(self.brief)), pieces)

    def extra_fields(self) -> dict[str, Any]:
        extra: dict[str, Any] = {}
        if name := self.cleaned_data.get("handoff"):
            payload = self._restore_pictures(self.cleaned_data["payload"])
            extra["handoff"] = {"agent": name, "payload": None if payload is ABSENT else payload}
        elif self.cleaned_data.get("payload", ABSENT) is not ABSENT:
            raise forms.ValidationError({"handoff": "Choose the agent that gets this payload, or clear the payload."})
        return extra | {"brief": self.build_brief()} if self.escalation.editable else extra

    def _prefill_handoff(self, handoff: dict[str, Any]) -> None:
        if handoff["agent"] not in self.other_agents:
            self.withheld.append(Withheld("The handoff", handoff, "This case can’t be handed off to that agent."))
            return
        self.initial["handoff"] = handoff["agent"]
        if handoff.get("payload") is not None:
            self.initial["payload"] = self._value_field("payload").to_text(handoff["payload"])

    def _is_readable(self, name: str) -> bool:
        """Parse the field again: an error from the action also removes a value from `cleaned_data`."""
        try:
            self.cleaned_data[name] = self.fields[name].clean(self[name].data)
        except forms.ValidationError:
            return False
        return True

    def _to_texts(self, brief: dict[str, Any]) -> dict[str, str]:
        """Return the text of each field that makes the form send this brief."""
        rest = {key: value for key, value in brief.items() if key not in self.locked}
        texts = {}
        for key, name in self.field_names.items():
            field = self._value_field(name)
            value = rest.get(key, ABSENT)
            fits = value is ABSENT or field.can_edit(value)
            texts[name] = field.to_text(rest.pop(key, ABSENT) if fits else field.original)
        if self.rest_is_patch:
            shown = {key: value for key, value in self.brief.items() if key not in (*self.field_names, *self.locked)}
            rest = patch_between(shown, rest)
        return texts | {"rest": self._value_field("rest").to_text(rest)}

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
        self.other_agents = AgentChoices(others)
        if self.other_agents:
            nobody = f"Nobody: {self.escalation.agent.name} runs it"
            self.fields["handoff"] = AgentField(self.other_agents, nobody, label="Hand off to")
            self.fields["payload"] = FreeField(label="Payload for that agent", help_text="JSON, or text.")
