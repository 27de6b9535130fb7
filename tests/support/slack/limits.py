"""Slack's documented limits on messages and modals. Each check raises if Slack would refuse its argument."""

import json
import re
from copy import deepcopy

from slack_sdk.models.blocks import Block
from slack_sdk.models.views import View

_ELEMENTS = {"actions": 25, "context": 10}
_LENGTHS = {"action_id": 255, "block_id": 255, "callback_id": 255, "private_metadata": 3000, "url": 3000}


def check_message(text, blocks, *, max_text=40_000):
    assert text or blocks, "no text"
    assert len(text) <= max_text, "text is too long"
    _check_blocks(blocks, 50)


def check_view(view):
    assert view["type"] == "modal"
    assert len(json.dumps(view, ensure_ascii=False).encode()) <= 250_000, "view_too_large"
    for name in {"title"} | ({"submit", "close"} & set(view)):
        _check_plain(view[name], 24)
    assert "submit" in view or all(block["type"] != "input" for block in view["blocks"]), "inputs need a submit button"
    _check_part(view)
    _check_blocks(view["blocks"], 100)
    View(**deepcopy(view)).to_dict()


def walk(value):
    """Yield every object in a JSON value."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from walk(each)


def _check_blocks(blocks, most):
    assert len(blocks) <= most, f"more than {most} blocks"
    _check_unique(block.get("block_id") for block in blocks)
    for block in blocks:
        parsed = Block.parse(deepcopy(block))
        assert parsed, f"unknown block: {block}"
        parsed.to_dict()  # slack_sdk's own validation.
        if block["type"] in _ELEMENTS:
            assert 0 < len(block["elements"]) <= _ELEMENTS[block["type"]], f"number of elements: {block}"
            _check_unique(element.get("action_id") for element in block["elements"])
        for part in walk(block):
            _check_part(part)


def _check_part(part):
    for name, most in _LENGTHS.items():
        assert len(part.get(name, "")) <= most, f"{name} is too long"
    for option in part.get("options", []):
        assert len(option["text"]["text"]) <= 75, "an option's text is too long"
        assert 0 < len(option["value"]) <= 150, "length of an option's value"
    if isinstance(part.get("confirm"), dict) and "title" in part["confirm"]:
        assert len(part["confirm"]["text"]["text"]) <= 300, "a confirmation's text is too long"
    if "placeholder" in part:
        _check_plain(part["placeholder"], 150)
    match part.get("type"):
        case "plain_text" | "mrkdwn":
            assert 0 < len(part["text"]) <= 3000, f"a text of {len(part['text'])} characters"
            assert not re.search(r"<!(channel|here|everyone)", part["text"]), "an unescaped mention"
        case "header":
            _check_plain(part["text"], 150)
        case "section":
            assert len(part.get("fields", [])) <= 10, "more than 10 fields"
            assert all(len(field["text"]) <= 2000 for field in part.get("fields", [])), "a field is too long"
        case "button":
            _check_plain(part["text"], 75)
            assert 0 < len(part.get("value", "-")) <= 2000, "length of a button's value"
        case "input":
            _check_plain(part["label"], 2000)
        case "plain_text_input":
            assert len(part.get("initial_value", "")) <= part.get("max_length", 3000) <= 3000, "length of an input"
        case "static_select" | "multi_static_select":
            assert 0 < len(part["options"]) <= 100, "number of options"
        case "radio_buttons" | "checkboxes":
            assert 0 < len(part["options"]) <= 10, "number of options"
    if "initial_option" in part:
        assert part["initial_option"] in part["options"], "the initial option isn't one of the options"


def _check_plain(text, most):
    assert text["type"] == "plain_text", f"not plain text: {text}"
    assert 0 < len(text["text"]) <= most, f"not 1 to {most} characters: {text}"


def _check_unique(ids):
    given = [each for each in ids if each]
    assert len(given) == len(set(given)), f"repeated ids: {given}"
