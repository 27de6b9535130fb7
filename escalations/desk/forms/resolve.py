"""The form that gives an agent its result."""

from typing import Any

from escalations.desk.forms.decision import DecisionForm, Start
from escalations.lib.exceptions import pointer_to
from escalations.lib.json import codec
from escalations.lib.json.form_fields import (
    ABSENT,
    FreeField,
    LinesField,
    NumberField,
    OptionField,
    TextField,
    ValueField,
)
from escalations.lib.redaction import MASK, redact_schema, redact_text
from escalations.lib.text import clip, storable

_MAX_FIELDS = 30
_BY_TYPE: dict[str, type[ValueField]] = {"string": TextField, "number": NumberField, "integer": NumberField}


class ResolveForm(DecisionForm):
    action, key, symbol, names = "resolve", "r", "check", ("Resolve", "Answer instead")

    def add_fields(self) -> None:
        schema = self.escalation.result_schema
        self.properties: dict[str, str] = {}
        self.shown_schema = None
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
            self.shown_schema = redact_schema(schema)
            self.add("result", ValueField(label="Result", help_text="JSON that meets the agent's schema."), "/result")

    def start_from(self, start: Start) -> None:
        super().start_from(start)
        values = {"result": start.result}
        if self.properties and isinstance(start.result, dict):
            values = {name: start.result.get(key) for key, name in self.properties.items()}
        for name, value in values.items():
            field = self.fields.get(name)
            # Nothing would put the secret back, and the agent would get the mask as its answer.
            is_whole = value is not None and MASK not in codec.dumps(value)
            if isinstance(field, ValueField) and is_whole and field.fits(value):
                self.initial[name] = field.show(value)

    def particulars(self) -> dict[str, Any]:
        if not self.properties:
            result = self.cleaned_data["result"]
            return {} if result is ABSENT else {"result": result}
        given = {key: self.cleaned_data[name] for key, name in self.properties.items()}
        return {"result": {key: value for key, value in given.items() if value is not ABSENT}}


def _simple_properties(schema: Any) -> dict[str, ValueField] | None:
    """A field for each property, if every one is simple."""
    properties = schema.get("properties") if isinstance(schema, dict) else None
    if not isinstance(properties, dict) or len(properties) > _MAX_FIELDS:
        return None
    required = schema.get("required", [])
    if not isinstance(required, list) or any(key not in properties for key in required):
        return None
    fields = {key: _simple_field(part, schema, key, required=key in required) for key, part in properties.items()}
    simple = {key: field for key, field in fields.items() if field}
    return simple if len(simple) == len(fields) else None


def _simple_field(part: Any, root: Any, name: str, *, required: bool) -> ValueField | None:
    part = _plain(part, root)
    label = _shown(part.get("title") or redact_text(name).replace("_", " ").capitalize() or "Value", 100)
    options: dict[str, Any] = {
        "label": label if required else f"{label} (optional)",
        "help_text": _shown(part.get("description", ""), 500),
    }
    kind = part.get("type")
    if isinstance(part.get("enum"), list) and len(part["enum"]) <= 200:
        return OptionField(among=part["enum"], **options)
    if kind == "boolean":
        return OptionField(among=[True, False], **options)
    if kind == "array" and isinstance(part.get("items"), dict) and part["items"].get("type") == "string":
        return LinesField([] if required else ABSENT, **options)
    return _BY_TYPE[kind](**options) if isinstance(kind, str) and kind in _BY_TYPE else None


def _shown(text: Any, length: int) -> str:
    return storable(clip(redact_text(str(text)), length))


def _plain(part: Any, root: Any) -> dict[str, Any]:
    """Sees through the two wrappings that pydantic writes: "or null", and a reference to an enum."""
    if not isinstance(part, dict):
        return {}
    if isinstance(part.get("type"), list) and len(kinds := [each for each in part["type"] if each != "null"]) == 1:
        part = part | {"type": kinds[0]}
    ways = [way for way in part.get("anyOf", []) if way != {"type": "null"}]
    if len(ways) == 1 and isinstance(ways[0], dict):
        part = ways[0] | part
    definitions = root.get("$defs")
    target = definitions.get(str(part.get("$ref")).removeprefix("#/$defs/")) if isinstance(definitions, dict) else None
    return target | {"title": None} | part if isinstance(target, dict) else dict(part)
