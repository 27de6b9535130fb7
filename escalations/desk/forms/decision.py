"""The base class of the three decision forms, and the abort form."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

from django import forms
from django.http import QueryDict
from django.utils.text import normalize_newlines

from escalations.approvals.amending import amend_proposal
from escalations.approvals.proposals import AS_ASKED, is_message_only
from escalations.approvals.queries import get_standing
from escalations.cases.actions.deciding import build_decision
from escalations.cases.decisions import parse_decision
from escalations.lib.exceptions import Invalid
from escalations.lib.json.form_fields import ValueField, textarea
from escalations.lib.redaction import redact
from escalations.models import Decision, Escalation, FollowUp, Kind


@dataclass(frozen=True, slots=True)
class Withheld:
    """A part of an earlier decision or draft that wasn't copied. A link with `pick_query`, if any, copies it."""

    name: str
    value: Any
    reason: str
    pick_query: str = ""


@dataclass(frozen=True, slots=True)
class Prefill:
    """Initial values from an earlier decision or a suggestion, with secrets masked."""

    action: str
    message: str = ""
    result: Any = None
    brief: dict[str, Any] | None = None
    handoff: dict[str, Any] | None = None
    withheld: tuple[Withheld, ...] = ()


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
    # The id of the follow-up that the page showed, if any.
    follow_up = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def __init__(
        self,
        escalation: Escalation,
        follow_up: FollowUp | None,
        data: QueryDict | None = None,
        prefill: Prefill | None = None,
    ) -> None:
        shown = {"seen": escalation.task.attempt_count, "follow_up": follow_up.pk if follow_up else ""}
        super().__init__(data, auto_id=f"{self.action}-%s", initial=shown)
        self.escalation = escalation
        self.shown_follow_up = follow_up
        self.base_brief = (follow_up or escalation).brief
        self.standing = get_standing(escalation) if escalation.is_open and self.action != "abort" else None
        if self.standing:
            self.fields["proposal"] = forms.CharField(required=False, widget=forms.HiddenInput)
            self.initial["proposal"] = self.standing.token
            proposal = self.standing.proposal
            if self.standing.votes and proposal.action == self.action:
                self.base_brief = proposal.brief or self.base_brief
                message = redact(proposal.message) if is_message_only(proposal) else ""
                prefill = prefill or Prefill(self.action, message, redact(proposal.result))
        self.withheld = list(prefill.withheld) if prefill else []
        self.is_rebased = False
        self.is_approval = escalation.kind == Kind.APPROVAL
        self.name = self.labels[self.is_approval]
        self.is_allowed = self.action in escalation.allowed_actions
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

    @property
    def shown_proposal(self) -> str | None:
        """The token of the proposal that the page showed. A page without one showed the agent's own call."""
        return (self.data.get("proposal") or AS_ASKED) if self.standing else None

    @property
    def is_stale(self) -> bool:
        return self.is_bound and self.standing is not None and self.shown_proposal != self.standing.token

    def for_current_proposal(self) -> Self:
        """Return a fresh form in place of a stale one. What was typed is listed, as it would undo another's edit."""
        fresh = type(self)(self.escalation, self.shown_follow_up)
        fresh.is_rebased = True
        fresh.initial["note"] = self.data.get("note", "")
        for field in fresh.visible_fields():
            typed = normalize_newlines(self.data.get(field.name, ""))
            if typed.strip() and typed != str(field.initial or ""):
                fresh.withheld.append(Withheld(str(field.label), typed, "This is what your form had."))
        return fresh

    def add_fields(self) -> None:
        """Add the fields that depend on the escalation."""

    def add(self, name: str, field: ValueField, pointer: str) -> None:
        """Add a field above the message. It shows the errors at or under `pointer`."""
        self.fields[name] = field
        self.pointers[pointer] = name
        self.main_fields.append(self[name])

    def apply_prefill(self, prefill: Prefill) -> None:
        self.initial["message"] = prefill.message

    def rebase(self, follow_up: FollowUp | None) -> Self:
        """Return a bound form with the same edits, for a page that shows a later follow-up."""
        fresh = type(self)(self.escalation, follow_up)
        data = QueryDict(mutable=True)
        data.update(self.data)
        for name, value in {**fresh.initial, **self.rebase_values(fresh)}.items():
            data[name] = str(value)
        rebased = type(self)(self.escalation, follow_up, data)
        rebased.is_rebased = True
        rebased.withheld = fresh.withheld
        return rebased

    def rebase_values(self, fresh: Self) -> dict[str, str]:
        """Return the text of each field that depends on the brief, for the brief that `fresh` amends.

        An edit that can't be carried over is added to `fresh.withheld`.
        """
        return {}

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
            given = parse_decision(body)
            if self.standing:
                self.decision = amend_proposal(self.standing, given)
            else:
                self.decision = build_decision(self.escalation, given, self.shown_follow_up, self.cleaned_data["seen"])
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
        if self.is_approval:
            self.fields["message"].required = True
            self.fields["message"].error_messages["required"] = "A rejection needs a message that tells the agent why."
