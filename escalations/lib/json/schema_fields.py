"""Builds form fields from an agent's result schema, filled in with its defaults."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from django.utils.text import capfirst

from escalations.lib.json import codec
from escalations.lib.json.diff import ABSENT
from escalations.lib.json.form_fields import (
    FreeField,
    IfEmptyField,
    LinesField,
    NumberField,
    OptionField,
    TextField,
    TrimmedField,
    ValueField,
)
from escalations.lib.json.formats import FORMATS, format_of
from escalations.lib.json.schema_shapes import Shape, shape_of
from escalations.lib.redaction import MASK, redact, redact_text
from escalations.lib.text import clip, storable

_MAX_FIELDS = 30
_SCALARS = {"string", "number", "integer", "boolean"}


def property_fields(schema: Any) -> dict[str, ValueField] | None:
    """Return a field for each property, or None unless all are simple."""
    shape = shape_of(schema, schema)
    properties = _properties(shape)
    required = shape.keywords.get("required", [])
    if (
        len(properties) > _MAX_FIELDS
        or not isinstance(required, list)
        or any(str(key) not in properties for key in required)
    ):
        return None
    fields = {}
    for key, item in properties.items():
        if not (field := simple_field(item, schema, key, required=key in required)):
            return None
        fields[key] = field
    return fields


def simple_field(schema: Any, root: Any, name: str, *, required: bool) -> ValueField | None:
    """Return a field for a choice, a scalar or a list of strings, and None for anything else."""
    shape = shape_of(schema, root)
    items = shape_of(shape.keywords.get("items"), root)
    if not (field := _control(shape, items, required=required)):
        return None
    title = shape.keywords.get("title") or redact_text(name).replace("_", " ").capitalize() or "Value"
    label = _display_text(title, 100)
    if isinstance(field, TextField | NumberField) and len(empty := _empty_values(shape, required=required)) > 1:
        field = IfEmptyField(field, empty, name=label, optional=not required)
    field.label = label if required else f"{label} (optional)"

    hints = [_display_text(shape.keywords.get("description", ""), 500), _hint(shape, items)]
    if _has_secret_default(shape, name):
        hints.append("Its default is a secret, so it isn’t filled in.")
    elif required and shape.options and len(shape.options) == 1 and not shape.nullable:
        field.initial = field.to_prefill(redact(shape.options[0]))
    else:
        field.initial = field.to_prefill(shape.default)
    field.help_text = " ".join(filter(None, hints))
    return field


def json_field(schema: Any) -> ValueField:
    """Return one field for the whole result, as JSON."""
    hints = ["JSON that meets the agent's schema."]
    used = set(re.findall(r'"format":"([\w-]+)"', codec.dumps(schema)))
    hints += [f"Write {known.noun} like {known.example}." for name, known in FORMATS.items() if name in used]
    field = ValueField(label="Result", help_text=" ".join(hints))
    field.initial = field.to_prefill(_default(schema))
    field.widget.attrs["rows"] = min(field.initial.count("\n") + 3, 14)
    return field


def _control(shape: Shape, items: Shape, *, required: bool) -> ValueField | None:
    if options := shape.options or ([True, False] if shape.types == {"boolean"} else None):
        return OptionField(among=[*options, None] if shape.nullable else options)
    if shape.types == {"string"}:
        return TrimmedField() if format_of(shape.keywords) else TextField()
    if shape.types == {"array"} and items.types == {"string"}:
        return LinesField([] if required else ABSENT)
    if not shape.types or not shape.types <= _SCALARS:
        return None
    return NumberField() if shape.types <= {"number", "integer"} else FreeField()


def _empty_values(shape: Shape, *, required: bool) -> list[Any]:
    """What an empty control may stand for. The first is what it means unless the operator says otherwise."""
    values: list[Any] = [ABSENT]
    if shape.types == {"array"}:
        values = [[]] if required else [ABSENT, []]
    elif shape.types == {"string"} and not shape.keywords.get("minLength") and not format_of(shape.keywords):
        # A required text that is left empty is most likely an oversight.
        values += [""] if shape.nullable or not required or shape.default == "" else []
    return [*values, None] if shape.nullable else values


def _hint(shape: Shape, items: Shape) -> str:
    if known := format_of(shape.keywords):
        return f"{capfirst(known.hint)}."
    if known := format_of(items.keywords):
        return f"Each is {known.hint}."
    if items.options:
        return _display_text(f"Choose from: {', '.join(map(codec.as_text, items.options))}.", 500)
    return ""


def _default(schema: Any) -> Any:
    """The schema's own default, or else those of its properties and of the required objects among them."""
    shape = shape_of(schema, schema)
    if shape.default is not ABSENT:
        return ABSENT if _has_secret_default(shape, "") else shape.default
    defaults: dict[str, Any] = {}
    for key, item in _property_shapes(shape, schema):
        if item.default is not ABSENT:
            defaults[key] = item.default
        elif isinstance(required := shape.keywords.get("required"), list) and key in required:
            shapes = _property_shapes(item, schema)
            if nested := {name: each.default for name, each in shapes if each.default is not ABSENT}:
                defaults[key] = nested
    return defaults or ABSENT


def _property_shapes(shape: Shape, root: Any) -> Iterator[tuple[str, Shape]]:
    """Yield the first properties, without those whose name or default has a secret."""
    for key, schema in islice(_properties(shape).items(), _MAX_FIELDS):
        item = shape_of(schema, root)
        if redact_text(key) == key and not _has_secret_default(item, key):
            yield key, item


def _properties(shape: Shape) -> dict[str, Any]:
    properties = shape.keywords.get("properties")
    return properties if isinstance(properties, dict) else {}


def _has_secret_default(shape: Shape, name: str) -> bool:
    if shape.default in (ABSENT, None, ""):
        return False
    # pydantic gives a SecretStr this format, and asterisks for its default.
    return shape.keywords.get("format") == "password" or MASK in codec.dumps(redact({name: shape.default}))


def _display_text(text: Any, length: int) -> str:
    return storable(clip(redact_text(str(text)), length))
