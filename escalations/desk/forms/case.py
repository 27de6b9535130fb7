from typing import Any

from django import forms

from escalations.desk.queries.case_list import View
from escalations.lib.text import storable
from escalations.models import Kind, Severity
from escalations.triage.reasons import REASONS

MAX_COMMENT = 10_000
SNOOZES = {15: "15 minutes", 60: "1 hour", 240: "4 hours", 720: "12 hours", 1440: "1 day", 10080: "1 week"}
_ANY = [("", "Any")]


class _Text(forms.CharField):
    """NUL and half a surrogate pair become U+FFFD, where Django would refuse the whole text."""

    def to_python(self, value: Any) -> str:
        return storable(super().to_python(value) or "")


class _Word(forms.ChoiceField):
    def to_python(self, value: Any) -> str:
        return str(value or "").strip().lower()


class FilterForm(forms.Form):
    """A queue or an agent that doesn't exist is no fault: it matches nothing."""

    use_required_attribute = False

    view = _Word(choices=View.choices, required=False)
    q = _Text(label="Search", max_length=500, required=False)
    queue = _Text(required=False, widget=forms.Select)
    agent = _Text(required=False, widget=forms.Select)
    severity = _Word(choices=_ANY + [(name, name.capitalize()) for name in Severity.labels[::-1]], required=False)
    reason = _Word(choices=_ANY + list(REASONS.items()), required=False)
    kind = _Word(choices=_ANY + Kind.choices, required=False)
    label = _Text(max_length=700, required=False, widget=forms.TextInput({"placeholder": "name=value"}))

    def offer(self, field: str, names: list[str]) -> None:
        offered = {*names, self.data.get(field, "")} - {""}
        self.fields[field].widget.choices = _ANY + [(name, name) for name in sorted(offered)]


class CommentForm(forms.Form):
    text = _Text(
        label="Comment",
        max_length=MAX_COMMENT,
        error_messages={"required": "Write the comment first."},
        widget=forms.Textarea({"rows": 2, "placeholder": "Leave a comment. Agents never see it.", "data-key": "m"}),
    )

    def __init__(self, data: Any = None) -> None:
        super().__init__(data, auto_id="comment_%s")
        # The browser would silently cut a longer paste.
        del self.fields["text"].widget.attrs["maxlength"]
