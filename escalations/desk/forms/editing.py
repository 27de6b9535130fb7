"""The base class of the forms that edit a JSON object: a brief, or a call's arguments."""

from contextlib import suppress
from typing import Any

from django import forms
from django.utils.functional import cached_property

from escalations.desk.forms.decision import DecisionForm
from escalations.lib.exceptions import pointer_to
from escalations.lib.json.codec import canonical
from escalations.lib.json.diff import ABSENT
from escalations.lib.json.form_fields import ValueField
from escalations.lib.json.patch import merge_patch
from escalations.lib.placeholders import Placeholders, UnknownPicture
from escalations.lib.redaction import UntraceableMask, redact, restore_masked

_PATCH_HELP = "It is too large to show here. Write a JSON merge patch: the keys to change, null to remove one."


class EditingForm(DecisionForm):
    """Some keys get their own field, and the rest is edited as JSON. The action restores masked secrets."""

    action = "resubmit"
    shortcut = "e"
    icon = "edit"
    labels = ("Amend and resubmit", "Approve")
    # The brief with the edits that could be read, so that an invalid form still shows its diff.
    edited_brief: dict[str, Any] | None = None
    # The fields hold a placeholder for each picture, because its base64 can't be edited and would make the page huge.
    pictures: Placeholders

    @cached_property
    def brief(self) -> dict[str, Any]:
        masked: dict[str, Any] = redact(self.base_brief.content)
        return masked

    def add_fields(self) -> None:
        self.locked: dict[str, Any] = {}
        self.field_names: dict[str, str] = {}

    def clean(self) -> None:
        if self.is_allowed:
            with suppress(forms.ValidationError, UntraceableMask):
                masked = self.build_brief()
                self.edited_brief = masked and restore_masked(masked, self.base_brief.content)
        super().clean()

    def build_brief(self) -> dict[str, Any] | None:
        return self.extra_fields().get("brief")

    def _hide_pictures(self, document: Any) -> Any:
        """Return the document as the fields hold it."""
        self.pictures = Placeholders(document)
        # A page or a draft from version 1.0 has no placeholders, so its `rest` may be a patch where ours isn't.
        if self.pictures.shown == document or (self.is_bound and not self.data.get("placeholders")):
            return document
        self.fields["placeholders"] = forms.CharField(required=False, widget=forms.HiddenInput)
        self.initial["placeholders"] = "1"
        return self.pictures.shown

    def _restore_pictures(self, edited: Any) -> Any:
        try:
            return self.pictures.restore(edited)
        except UnknownPicture as error:
            raise forms.ValidationError(str(error)) from None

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

    def _edit(self, original: dict[str, Any]) -> dict[str, Any]:
        """Apply the form's values. Existing keys keep their order, and new ones go last."""
        rest = self._entered("rest")
        rest = {} if rest is ABSENT else rest
        if not isinstance(rest, dict):
            raise forms.ValidationError({"rest": 'This must be a JSON object, such as {"key": "value"}.'})
        if self.rest_is_patch:
            values = merge_patch(original, rest)
        else:
            values = {key: original[key] for key in (*self.field_names, *self.locked) if key in original} | rest
        for key, name in self.field_names.items():
            entered = self._entered(name)
            if entered is self._value_field(name).original:
                continue
            if key in rest and (entered is ABSENT or canonical(rest[key]) != canonical(entered)):
                raise forms.ValidationError({"rest": f"{key} is changed both here and in its own field. Keep one."})
            values[key] = entered
        return {key: values[key] for key in original | values if values.get(key, ABSENT) is not ABSENT}

    def _entered(self, name: str) -> Any:
        """The field's value. One that failed to parse counts as unedited."""
        return self.cleaned_data.get(name, self._value_field(name).original)

    def _value_field(self, name: str) -> ValueField:
        field = self.fields[name]
        assert isinstance(field, ValueField)
        return field
