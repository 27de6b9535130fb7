from typing import Any

from escalations.desk.forms.editing import EditingForm
from escalations.lib.json.diff import ABSENT
from escalations.lib.json.form_fields import ValueField, build_field
from escalations.lib.text import clip, storable

_MAX_ARGUMENTS = 30


class ApproveForm(EditingForm):
    """Approve a call, after editing its arguments if the agent allows that."""

    def add_fields(self) -> None:
        super().add_fields()
        if self.escalation.editable:
            self._add_arguments()

    def extra_fields(self) -> dict[str, Any]:
        if not self.escalation.editable:
            return {}
        call = self.brief["call"]
        args = self._edit(call["args"]) if "rest" in self.fields else self.cleaned_data.get("args", ABSENT)
        return {} if args is ABSENT else {"brief": self.brief | {"call": call | {"args": args}}}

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
