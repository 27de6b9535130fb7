"""The resolve form, with fields built from the agent's result schema."""

from typing import Any

from escalations.desk.forms.decision import DecisionForm, Prefill
from escalations.lib.exceptions import pointer_to
from escalations.lib.json import result_schemas, schema_fields
from escalations.lib.json.diff import ABSENT
from escalations.lib.json.form_fields import FreeField, ValueField
from escalations.lib.json.paths import format_path
from escalations.lib.json.schema_messages import REQUIRED
from escalations.lib.json.schema_shapes import shape_of
from escalations.lib.redaction import redact_schema


class ResolveForm(DecisionForm):
    action = "resolve"
    shortcut = "r"
    icon = "check"
    labels = ("Resolve", "Answer instead")

    def add_fields(self) -> None:
        schema = self.escalation.result_schema
        self.properties: dict[str, str] = {}
        self.masked_schema = None
        if schema is None:
            label = "Answer" if self.escalation.kind == "question" else "Result"
            help_text = "It stands for the tool's answer." if self.is_approval else ""
            self.add("result", FreeField(label=label, help_text=help_text), "/result")
        elif field := schema_fields.simple_field(schema, schema, "Result", required=True):
            self.add("result", field, "/result")
        elif not self._edits_whole_result() and (fields := schema_fields.property_fields(schema)):
            for index, (key, field) in enumerate(fields.items()):
                self.properties[key] = f"result-{index}"
                self.add(f"result-{index}", field, pointer_to("/result", key))
        else:
            self.masked_schema = redact_schema(schema)
            self.add("result", schema_fields.json_field(schema), "/result")

    def apply_prefill(self, prefill: Prefill) -> None:
        super().apply_prefill(prefill)
        if prefill.result is None:
            return
        values = {"result": prefill.result}
        if self.properties and isinstance(prefill.result, dict):
            values = {name: prefill.result.get(key, ABSENT) for key, name in self.properties.items()}
        for name, value in values.items():
            if isinstance(field := self.fields.get(name), ValueField):
                self.initial[name] = field.to_prefill(value)

    def extra_fields(self) -> dict[str, Any]:
        result = self._result()
        return {} if result is ABSENT else {"result": result}

    def clean(self) -> None:
        if self.is_allowed and self.escalation.result_schema is not None:
            self._check_result()
        super().clean()

    def _edits_whole_result(self) -> bool:
        """Fields for the properties can't say that the result itself is null. A post keeps the fields it came from."""
        schema = self.escalation.result_schema
        return "result" in self.data if self.is_bound else shape_of(schema, schema).nullable

    def _result(self) -> Any:
        if not self.properties:
            return self.cleaned_data.get("result", ABSENT)
        given = {key: self.cleaned_data.get(name, ABSENT) for key, name in self.properties.items()}
        return {key: value for key, value in given.items() if value is not ABSENT}

    def _check_result(self) -> None:
        """Add each of the schema's objections to its field, unless that field couldn't be read at all."""
        unreadable = set(self.errors)
        result = self._result()
        if result is ABSENT:
            if "result" not in unreadable:
                self.add_error("result", REQUIRED)
            return
        for path, message in result_schemas.page_errors(result, self.escalation.result_schema):
            name = None if self.properties else "result"
            if path and path[0] in self.properties:
                name = self.properties[str(path[0])]
                path = path[1:]
            if name not in unreadable:
                self.add_error(name, f"{self._place(path)}: {message}" if path else message)

    def _place(self, path: list[str | int]) -> str:
        """Name a part of a field's value: `lines[0].amount` in JSON, or an item of a list with one to a line."""
        if self.masked_schema is None and isinstance(path[0], int):
            return f"Item {path[0] + 1}"
        return format_path(path)
