"""The base class of the three decision forms, and the abort form."""

from dataclasses import dataclass
from typing import Any, ClassVar

from django import forms
from django.http import QueryDict

from escalations.cases.actions.deciding import build_decision
from escalations.cases.decisions import parse_decision
from escalations.lib.exceptions import Invalid
from escalations.lib.json.form_fields import ValueField, textarea
from escalations.models import Decision, Escalation, Kind


@dataclass(frozen=True, slots=True)
class Prefill:
    """Initial values from an earlier decision or a suggestion, with secrets masked."""

    action: str
    message: str = ""
    result: Any = None
    brief: dict[str, Any] | None = None


class DecisionForm(forms.Form):
    action: ClassVar[str]
    shortcut: ClassVar[str]
    icon: ClassVar[str]
    labels: ClassVar[tuple[str, str]]  # For a failure or a question, and for an approval.

    use_required_attribute = False

    message = forms.CharField(label="Message to the agent", required=False, widget=textarea())
    note = forms.CharField(
        label="Note for people", required=False, widget=textarea(), help_text="The agent never sees it."
    )
    # The number of the last attempt that the page showed.
    seen = forms.IntegerField(required=False, min_value=0, max_value=2**31 - 1, widget=forms.HiddenInput)

    def __init__(self, escalation: Escalation, data: QueryDict | None = None, prefill: Prefill | None = None) -> None:
        super().__init__(data, auto_id=f"{self.action}-%s", initial={"seen": escalation.task.attempt_count})
        self.escalation = escalation
        self.is_approval = escalation.kind == Kind.APPROVAL
        self.name = self.labels[self.is_approval]
        self.is_allowed = self.action in escalation.allowed_actions
        self.is_started = data is not None or prefill is not None
        self.decision: Decision | None = None
        self.pointers = {"/message": "message", "/note": "note"}
        self.main_fields: list[forms.BoundField] = []
        if self.is_allowed:
            self.add_fields()
            if prefill:
                self.apply_prefill(prefill)
        # Approving focuses the message, so that a stray key can't edit the call.
        approving = self.is_approval and self.action == "resubmit"
        focused = self.main_fields[0] if self.main_fields and not approving else self["message"]
        focused.field.widget.attrs["data-main"] = True

    def add_fields(self) -> None:
        """Add the fields that depend on the escalation."""

    def add(self, name: str, field: ValueField, pointer: str) -> None:
        """Add a field above the message. It shows the errors at or under `pointer`."""
        self.fields[name] = field
        self.pointers[pointer] = name
        self.main_fields.append(self[name])

    def apply_prefill(self, prefill: Prefill) -> None:
        self.initial["message"] = prefill.message

    def extra_fields(self) -> dict[str, Any]:
        """Return the decision's fields other than its action, message and note."""
        return {}

    def clean(self) -> None:
        if self.errors:
            return
        body = {"action": self.action}
        body |= {name: self.cleaned_data[name].replace("\r\n", "\n") for name in ("message", "note")}
        if self.is_allowed:
            body |= self.extra_fields()
        try:
            self.decision = build_decision(self.escalation, parse_decision(body))
        except Invalid as invalid:
            for error in invalid.errors:
                parents = (pointer for pointer in self.pointers if f"{error.pointer}/".startswith(f"{pointer}/"))
                self.add_error(self.pointers.get(max(parents, key=len, default="")), error.detail.replace("`", ""))


class AbortForm(DecisionForm):
    action = "abort"
    shortcut = "a"
    icon = "ban"
    labels = ("Abort", "Reject")

    def add_fields(self) -> None:
        self.fields["message"].label = "Tell the agent why"
