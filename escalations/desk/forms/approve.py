from typing import Any

from django import forms
from django.utils.functional import cached_property

from escalations.cases.briefs import MAX_UNFOLDED
from escalations.desk.forms.editing import EditingForm
from escalations.lib.invisible import mark_json, unmark_json
from escalations.lib.json.diff import ABSENT
from escalations.lib.json.form_fields import ValueField, build_field
from escalations.lib.redaction import MASK, CommandView, UntraceableMask, restore_masked, shows_every_command

_COMMAND_EDITED = (
    f"A command next to {MASK} is part of that masked value, so it can’t be changed or removed by itself. "
    f"Put it back as it was, or replace the whole value, including its {MASK}."
)


class ApproveForm(EditingForm):
    """Approve a call, after editing its arguments if the agent allows that.

    The fields hold the arguments as the page shows them, with markers for invisible characters and with the
    commands in masked values. Both are converted back before the action restores the secrets.
    """

    def add_fields(self) -> None:
        super().add_fields()
        self.original_args = self.base_brief.content.get("call", {}).get("args", ABSENT)
        if self.escalation.editable and self.original_args is not ABSENT:
            self.view = CommandView(self.original_args)
            self.args = mark_json(self._hide_pictures(self.view.shown))
            self._add_arguments()

    def extra_fields(self) -> dict[str, Any]:
        if self._edited_args is ABSENT:
            return {}
        return {"brief": self.brief | {"call": self.brief["call"] | {"args": self._edited_args}}}

    @cached_property
    def _edited_args(self) -> Any:
        """The entered arguments with plain masks. Both the diff and the decision need them."""
        if "rest" in self.fields:
            edited = unmark_json(self._edit(self.args))
        else:
            edited = unmark_json(self.cleaned_data.get("args", ABSENT))
        if edited is ABSENT:
            return ABSENT
        edited = self._restore_pictures(edited)
        args = self.view.collapse(edited)
        self._check_commands(edited, args)
        return args

    def _add_arguments(self) -> None:
        args = self.args
        if isinstance(args, dict):
            keys = list(args) if ValueField.can_edit(args) else []
            for index, key in enumerate(keys[:MAX_UNFOLDED]):
                self._add_key(key, f"arg-{index}", build_field(args[key], label=key or '""'), "/brief/call/args")
            self._add_rest(args, "/brief/call/args", "Other arguments")
        elif ValueField.can_edit(args):
            self.add("args", build_field(args, label="Arguments"), "/brief/call/args")

    def _check_commands(self, edited: Any, args: Any) -> None:
        """Refuse an edit after which a mask would bring back a command that the fields no longer show."""
        try:
            restored = restore_masked(args, self.original_args)
        except UntraceableMask:
            return  # The action reports this, at its field.
        if not shows_every_command(edited, restored):
            raise forms.ValidationError(_COMMAND_EDITED)
