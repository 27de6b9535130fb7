"""What the three decision forms share."""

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
class Start:
    """What a form starts from, when that is an earlier decision or a suggestion. All of it is masked."""

    action: str
    message: str = ""
    result: Any = None
    brief: dict[str, Any] | None = None


class DecisionForm(forms.Form):
    action: ClassVar[str]
    key: ClassVar[str]
    symbol: ClassVar[str]
    names: ClassVar[tuple[str, str]]
    """For a failure or a question, and for an approval."""

    use_required_attribute = False

    message = forms.CharField(label="Message to the agent", required=False, widget=textarea())
    note = forms.CharField(
        label="Note for people", required=False, widget=textarea(), help_text="The agent never sees it."
    )
    # The number of the last attempt that the page showed.
    seen = forms.IntegerField(required=False, min_value=0, max_value=2**31 - 1, widget=forms.HiddenInput)

    def __init__(self, escalation: Escalation, data: QueryDict | None = None, start: Start | None = None) -> None:
        super().__init__(data, auto_id=f"{self.action}-%s", initial={"seen": escalation.task.attempt_count})
        self.escalation = escalation
        self.is_approval = escalation.kind == Kind.APPROVAL
        self.name = self.names[self.is_approval]
        self.is_allowed = self.action in escalation.allowed_actions
        self.is_started = data is not None or start is not None
        self.decision: Decision | None = None
        self.pointers = {"/message": "message", "/note": "note"}
        self.main_names: list[str] = []
        if self.is_allowed:
            self.add_fields()
            if start:
                self.start_from(start)
        # Approving starts in the message, or a stray key would edit the call.
        approving = self.is_approval and self.action == "resubmit"
        self.fields[self.main_names[0] if self.main_names and not approving else "message"].widget.attrs[
            "data-main"
        ] = True

    @property
    def main_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.main_names]

    def add_fields(self) -> None:
        """Those that depend on the escalation."""

    def add(self, name: str, field: ValueField, pointer: str) -> None:
        """A field above the message. A fault at or under `pointer` is shown beside it."""
        self.fields[name] = field
        self.pointers[pointer] = name
        self.main_names.append(name)

    def start_from(self, start: Start) -> None:
        self.initial["message"] = start.message

    def particulars(self) -> dict[str, Any]:
        """The decision's fields other than its action, message and note."""
        return {}

    def clean(self) -> None:
        if self.errors:
            return
        body = {"action": self.action, "message": self.cleaned_data["message"].replace("\r\n", "\n")}
        body |= {
            "note": self.cleaned_data["note"].replace("\r\n", "\n"),
            **(self.particulars() if self.is_allowed else {}),
        }
        try:
            self.decision = build_decision(self.escalation, parse_decision(body))
        except Invalid as invalid:
            for fault in invalid.errors:
                holders = (pointer for pointer in self.pointers if f"{fault.pointer}/".startswith(f"{pointer}/"))
                self.add_error(self.pointers.get(max(holders, key=len, default="")), fault.detail.replace("`", ""))


class AbortForm(DecisionForm):
    action, key, symbol, names = "abort", "a", "ban", ("Abort", "Reject")

    def add_fields(self) -> None:
        self.fields["message"].label = "Tell the agent why"
