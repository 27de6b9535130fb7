"""Block Kit pieces that stay within Slack's size limits. All text but a link's is plain, so it can't mention anyone."""

import html
from typing import Any

from escalations.lib.links import absolute_url
from escalations.lib.text import printable, storable
from escalations.oncall.senders.slack import HEADER_LIMIT, SECTION_LIMIT, link_block, plain_text

Block = dict[str, Any]

LABEL_LIMIT = 75  # Of a button or an option.
_TITLE_LIMIT = 24
_CONTEXT_LIMIT = 500


def length(text: str) -> int:
    """The most that Slack could count, which is UTF-16 units after escaping."""
    return len(html.escape(text, quote=False).encode("utf-16-le", "replace")) // 2


def plain(text: str, limit: int) -> Block:
    return plain_text(storable(text), limit)


def header(text: str) -> Block:
    return {"type": "header", "text": plain(printable(text), HEADER_LIMIT)}


def section(text: str, limit: int = SECTION_LIMIT) -> Block:
    return {"type": "section", "text": plain(text, limit)}


def whole_section(text: str) -> Block | None:
    """A section that is neither cut nor folded, or None if the text is too long for one."""
    return section(text) | {"expand": True} if length(text) <= SECTION_LIMIT else None


def excerpt(text: str, name: str) -> list[Block]:
    """A section that says so if it is cut."""
    cut = [context(f"{name} is cut short here. The desk has all of it.")] if length(text) > SECTION_LIMIT else []
    return [section(text), *cut]


def context(text: str) -> Block:
    return {"type": "context", "elements": [plain(text, _CONTEXT_LIMIT)]}


def link(path: str, label: str) -> Block:
    """The label is markup, so it must be Agency's own text."""
    return link_block(absolute_url(path), label)


def button(action_id: str, label: str, value: str, style: str = "") -> Block:
    element = {"type": "button", "action_id": action_id, "text": plain(label, LABEL_LIMIT), "value": value}
    return element | {"style": style} if style else element


def link_button(name: str, label: str, path: str) -> Block:
    return {"type": "button", "action_id": f"open_{name}", "text": plain(label, LABEL_LIMIT), "url": absolute_url(path)}


def actions(buttons: list[Block]) -> list[Block]:
    return [{"type": "actions", "elements": buttons}] if buttons else []


def modal(callback_id: str, title: str, submit: str, metadata: str, blocks: list[Block]) -> Block:
    return {
        "type": "modal",
        "callback_id": callback_id,
        "private_metadata": metadata,
        "title": plain(title, _TITLE_LIMIT),
        "submit": plain(submit, _TITLE_LIMIT),
        "close": plain("Cancel", _TITLE_LIMIT),
        "blocks": blocks,
    }


def notice(text: str) -> Block:
    return {"type": "modal", "title": plain("Agency", _TITLE_LIMIT), "blocks": [section(text)]}


def text_input(name: str, label: str, *, initial: str = "", multiline: bool = True, **options: Any) -> Block:
    element = {"type": "plain_text_input", "multiline": multiline, "max_length": SECTION_LIMIT}
    return _input(name, label, element | {"initial_value": initial} if initial else element, **options)


def select(name: str, label: str, labels: list[str], *, initial: int | None = None, **options: Any) -> Block:
    """An option's value is its index."""
    choices = [{"text": plain(text, LABEL_LIMIT), "value": str(index)} for index, text in enumerate(labels)]
    element = {"type": "static_select", "options": choices}
    return _input(
        name, label, element if initial is None else element | {"initial_option": choices[initial]}, **options
    )


def _input(name: str, label: str, element: Block, *, hint: str = "", required: bool = False) -> Block:
    block = {
        "type": "input",
        "block_id": name,
        "label": plain(printable(label), HEADER_LIMIT),
        "optional": not required,
        "element": element | {"action_id": "value"},
    }
    return block | {"hint": plain(hint, _CONTEXT_LIMIT)} if hint.strip() else block
