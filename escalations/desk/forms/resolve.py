"""The resolve form, with fields built from the agent's result schema."""

from typing import Any

from escalations.desk.forms.decision import DecisionForm, Prefill
from escalations.lib.exceptions import pointer_to
from escalations.lib.json import codec
from escalations.lib.json.diff import ABSENT
from escalations.lib.json.form_fields import (
    FreeField,
    LinesField,
    NumberField,
    OptionField,
    TextField,
    ValueField,
)
from escalations.lib.redaction import MASK, redact_schema, redact_text
from escalations.lib.text import clip, storable
from escalations.transcripts.values import as_object

_MAX_FIELDS = 30
_FIELD_CLASSES: dict[str, type[ValueField]] = {"string": TextField, "number": NumberField, "integer": NumberField}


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
            help_text = "Text, or JSON. It stands for the tool's answer." if self.is_approval else "Text, or JSON."
            self.add("result", FreeField(label=label, help_text=help_text), "/result")
        elif field := _simple_field(schema, schema, "Result", required=True):
            self.add("result", field, "/result")
        elif fields := _simple_properties(schema):
            for index, (key, field) in enumerate(fields.items()):
                self.properties[key] = f"result-{index}"
                self.add(f"result-{index}", field, pointer_to("/result", key))
        else:
            self.masked_schema = redact_schema(schema)
            self.add("result", ValueField(label="Result", help_text="JSON that meets the agent's schema."), "/result")

    def apply_prefill(self, prefill: Prefill) -> None:
        super().apply_prefill(prefill)
        values = {"result": prefill.result}
        if self.properties and isinstance(prefill.result, dict):
            values = {name: prefill.result.get(key) for key, name in self.properties.items()}
        for name, value in values.items():
            field = self.fields.get(name)
            # Skip a masked value: nothing would restore the secret, so the agent would get the mask.
            is_usable = value is not None and MASK not in codec.dumps(value)
            if isinstance(field, ValueField) and is_usable and field.can_edit(value):
                self.initial[name] = field.to_text(value)

    def extra_fields(self) -> dict[str, Any]:
        if not self.properties:
            result = self.cleaned_data["result"]
            return {} if result is ABSENT else {"result": result}
        given = {key: self.cleaned_data[name] for key, name in self.properties.items()}
        return {"result": {key: value for key, value in given.items() if value is not ABSENT}}


def _simple_properties(schema: Any) -> dict[str, ValueField] | None:
    """Return a field for each property, or None unless all are simple."""
    properties = as_object(schema).get("properties")
    if not isinstance(properties, dict) or len(properties) > _MAX_FIELDS:
        return None
    required = schema.get("required", [])
    if not isinstance(required, list) or any(key not in properties for key in required):
        return None
    fields = {}
    for key, item in properties.items():
        if not (field := _simple_field(item, schema, key, required=key in required)):
            return None
        fields[key] = field
    return fields


def _simple_field(schema: Any, root: Any, name: str, *, required: bool) -> ValueField | None:
    schema = _unwrap(schema, root)
    label = _display_text(schema.get("title") or redact_text(name).replace("_", " ").capitalize() or "Value", 100)
    options: dict[str, Any] = {
        "label": label if required else f"{label} (optional)",
        "help_text": _display_text(schema.get("description", ""), 500),
    }
    kind = schema.get("type")
    if isinstance(schema.get("enum"), list) and len(schema["enum"]) <= 200:
        return OptionField(among=schema["enum"], **options)
    if kind == "boolean":
        return OptionField(among=[True, False], **options)
    if kind == "array" and as_object(schema.get("items")).get("type") == "string":
        return LinesField([] if required else ABSENT, **options)
    return _FIELD_CLASSES[kind](**options) if isinstance(kind, str) and kind in _FIELD_CLASSES else None


def _display_text(text: Any, length: int) -> str:
    return storable(clip(redact_text(str(text)), length))


def _unwrap(schema: Any, root: Any) -> dict[str, Any]:
    """Remove the two wrappers that pydantic generates: "or null", and a reference to an enum."""
    if not isinstance(schema, dict):
        return {}
    if isinstance(schema.get("type"), list) and len(kinds := [kind for kind in schema["type"] if kind != "null"]) == 1:
        schema = schema | {"type": kinds[0]}
    variants = [variant for variant in schema.get("anyOf", []) if variant != {"type": "null"}]
    if len(variants) == 1 and isinstance(variants[0], dict):
        schema = variants[0] | schema
    definitions = as_object(root.get("$defs"))
    target = definitions.get(str(schema.get("$ref")).removeprefix("#/$defs/"))
    return target | {"title": None} | schema if isinstance(target, dict) else dict(schema)
