"""Turns the desk's form fields into a modal's inputs, and reads them back as the desk would post them."""

from typing import Any

from django.forms import BoundField

from escalations.lib.json.form_fields import (
    FreeField,
    IfEmptyField,
    LinesField,
    NumberField,
    OptionField,
    TextField,
    TrimmedField,
)
from escalations.lib.json.widgets import mode_of
from escalations.oncall.senders.slack import SECTION_LIMIT
from escalations.slack import blocks
from escalations.slack.blocks import Block

_MAX_OPTIONS = 100
_MODES = {"text": "Text", "json": "JSON"}


def is_simple(field: BoundField) -> bool:
    """Whether a modal can show the field whole."""
    control = _control(field)
    if isinstance(control, OptionField):
        labels = [label.strip() for label in _options(control).values()]
        is_legible = all(0 < blocks.length(label) <= blocks.LABEL_LIMIT for label in labels)
        return is_legible and len(set(labels)) == len(labels) <= _MAX_OPTIONS
    return isinstance(control, TextField | NumberField | FreeField) and blocks.length(_initial(field)) <= SECTION_LIMIT


def build(field: BoundField, *, required: bool) -> list[Block]:
    control = _control(field)
    label = str(field.label).removesuffix(" (optional)")  # Slack adds this itself.
    may_be_empty = isinstance(field.field, IfEmptyField) or isinstance(control, LinesField)
    required = required and label == field.label and not may_be_empty
    hint = str(field.help_text)
    initial = _initial(field)
    if isinstance(control, OptionField):
        options = _options(control)
        index = list(options).index(initial) if initial in options else None
        return [blocks.select(field.name, label, list(options.values()), initial=index, hint=hint, required=required)]
    multiline = not isinstance(control, NumberField | TrimmedField)
    inputs = [blocks.text_input(field.name, label, initial=initial, multiline=multiline, hint=hint, required=required)]
    if isinstance(control, FreeField):
        hint = "Unless you choose, what looks like JSON is sent as JSON."
        inputs.append(blocks.select(f"{field.name}-as", "Send as", list(_MODES.values()), hint=hint))
    return inputs


def read(field: BoundField, entered: dict[str, str]) -> dict[str, str]:
    """Return the field's form data."""
    control = _control(field)
    name = field.name
    if isinstance(control, OptionField):
        return {name: _chosen(list(_options(control)), entered.get(name, ""))}
    text = entered.get(name, _initial(field))
    if isinstance(control, FreeField):
        return {name: text, f"{name}-as": _chosen(list(_MODES), entered.get(f"{name}-as", ""))}
    data = {name: text}
    if isinstance(field.field, IfEmptyField):
        data[f"{name}-as"] = mode_of(field.initial) or next(iter(field.field.values))
    return data


def get_entered(view: dict[str, Any]) -> dict[str, str]:
    """Map each block's id to its text, or to the index of its chosen option.

    Text that nobody edited is left out, so that it can't change if Slack trims it or rewrites its emoji.
    """
    states = {name: block["value"] for name, block in view["state"]["values"].items()}
    entered = {name: (state.get("selected_option") or state).get("value") or "" for name, state in states.items()}
    for block in view["blocks"]:
        initial = block.get("element", {}).get("initial_value")
        if initial and entered.get(block["block_id"], "").strip() == initial.strip():
            entered.pop(block["block_id"], None)
    return entered


def _control(field: BoundField) -> Any:
    return field.field.field if isinstance(field.field, IfEmptyField) else field.field


def _initial(field: BoundField) -> str:
    return str(field.initial or "")


def _options(control: OptionField) -> dict[str, str]:
    return {value: label for value, label in control.widget.choices if value}


def _chosen(values: list[str], index: str) -> str:
    return {str(number): value for number, value in enumerate(values)}.get(index, "")
