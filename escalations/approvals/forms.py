from typing import Any

from django import forms

from escalations.accounts.queries import get_operators
from escalations.approvals.parsing import MAX_APPROVERS
from escalations.models import Queue, User


class ApproversForm(forms.Form):
    approvers = forms.ModelMultipleChoiceField(
        User.objects.none(), label="Who may approve", widget=forms.CheckboxSelectMultiple
    )
    required = forms.IntegerField(label="How many must approve", min_value=1, max_value=MAX_APPROVERS, initial=1)

    def __init__(self, queue: Queue, data: Any, initial: dict[str, Any] | None = None) -> None:
        super().__init__(data, initial=initial)
        self.operators = get_operators(queue.pk)
        field = self.fields["approvers"]
        assert isinstance(field, forms.ModelMultipleChoiceField)
        field.queryset = self.operators


class ToolApproversForm(ApproversForm):
    tool = forms.CharField(
        label="Tool name",
        max_length=200,
        help_text="As in the call. Letter case doesn’t matter, and * stands for any text, as in payments_*.",
    )
    field_order = ["tool"]

    def __init__(self, queue: Queue, data: Any, initial: dict[str, Any] | None = None) -> None:
        super().__init__(queue, data, initial)
        self.fields["approvers"].required = False
        self.fields["approvers"].help_text = "With nobody ticked, any operator may."

    def clean_tool(self) -> str:
        tool: str = self.cleaned_data["tool"]
        if not tool.isprintable():
            raise forms.ValidationError("A tool’s name can’t hold line breaks or other characters that don’t print.")
        return tool

    def clean(self) -> None:
        if self.errors:
            return
        approvers = self.cleaned_data["approvers"]
        required = self.cleaned_data["required"]
        if required > (count := len(approvers or self.operators)):
            self.add_error("required", f"Only {count} may approve, so {required} approvals could never be reached.")
        elif required == 1 and not approvers:
            self.add_error("approvers", "Tick who may approve, or require more than one approval.")
