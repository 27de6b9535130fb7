"""Formats an agent's data as readable plain text, which callers must still escape."""

import json
import re
from typing import Any

from escalations.lib.pictures import LABEL
from escalations.transcripts.values import as_object, first, get_str, maybe_json

_ESCAPE = re.compile(
    r"""
      (?:\x1b\[|\x9b) [0-?]* [ -/]* [@-~]                 # colours, cursor movement
    | \x1b [\]PX^_] [^\x07\x1b\n]* (?:\x07|\x1b\\)        # titles, links
    | \x1b [ -/]* [0-~]                                   # character sets, resets
    """,
    re.VERBOSE,
)
_INVISIBLE = re.compile(r"[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
# Direction overrides could make a command read as another one.
_UNSAFE = re.compile("[\x00\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
_DATA_URL = re.compile(r"(data:[\w.+-]{1,40}/[\w.+-]{1,80};base64,)[A-Za-z0-9+/=]{200,}")
_NEEDS_QUOTES = re.compile(r"|true|false|null|-?\d[\d.eE+-]*|\s.*|.*\s")
_TEXT_TYPES = ("text", "input_text", "output_text", "summary_text", "reasoning_text")
_TEXT_KEYS = frozenset(("type", "text", "content", "value", "id", "annotations", "cache_control", "_meta"))
_MEDIA_WORDS = ("image", "audio", "video", "file", "document", "binary", "screenshot")
_MAX_INDENTS = 12
_PLAIN_BYTES = bytes((ord("\t"), ord("\n"), *range(0x20, 0x7F)))


def clean(text: str) -> str:
    """Return the text as a terminal would show it, without escapes and control characters."""
    if text.isascii() and not text.encode().translate(None, _PLAIN_BYTES) and "base64," not in text:
        return text  # Ten times as fast on a 5 MB log.
    text = _ESCAPE.sub("", text)
    if "\r" in text:
        # A progress bar redraws its line; keep the final state.
        text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    return _DATA_URL.sub(r"\1…", _UNSAFE.sub("\ufffd", _INVISIBLE.sub("", text)))


def format_value(value: Any) -> str:
    """Format a tool's arguments or result: text as it is, and data as an outline that keeps line breaks."""
    value = maybe_json(value)
    if isinstance(value, list) and value and all(map(_is_block, value)):
        return "\n".join(_block_as_text(block) for block in value)
    if _is_block(value) and block_text(value) is not None:
        return _block_as_text(value)
    return outline(value)


def outline(value: Any) -> str:
    if isinstance(value, str):
        return clean(value)
    return "" if value is None else _outline(value, 0)


def as_json(value: Any) -> str:
    """Indented JSON, or compact where the indents would dwarf the content."""
    return clean(json.dumps(value, ensure_ascii=False, indent=2 if _is_shallow(value, _MAX_INDENTS) else None))


def block_text(block: Any) -> str | None:
    """Return the text of a plain text block in any format, otherwise None."""
    if not isinstance(block, dict):
        return None
    if get_str(block, "type", "block_type", "content_type") in _TEXT_TYPES or block.keys() == {"text"}:
        text = first(block, "text", "content", "value")
        return text if isinstance(text, str) else None
    return None


def attachment_label(block: Any) -> str:
    """Return a label such as `image: chart.png`, or "" if the block isn't an attachment."""
    block = as_object(block)
    kind = get_str(block, "type", "kind", "block_type")
    medium = next((medium for medium in _MEDIA_WORDS if medium in kind), "")
    if not medium or "call" in kind:
        return ""
    details = {**block, **as_object(first(block, "source", kind))}
    names = (get_str(details, key) for key in ("filename", "title", "path", "url", "image_url", "file_id"))
    name = next((name for name in names if name and not name.startswith(("data:", LABEL))), "")
    name = name or get_str(details, "media_type", "mediaType", "mime_type", "mimeType")
    return f"{medium}: {name}" if name else medium


def _is_block(value: Any) -> bool:
    """Whether this is a text or media block, rather than a tool's own data."""
    if block_text(value) is not None:
        return _TEXT_KEYS.issuperset(value)
    return attachment_label(value).startswith(("image", "audio")) and not value.keys().isdisjoint(
        ("source", "data", "image_url", "base64")
    )


def _block_as_text(block: Any) -> str:
    text = block_text(block)
    return clean(f"[{attachment_label(block)}]") if text is None else outline(maybe_json(text))


def _is_shallow(value: Any, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return True
    items = value.values() if isinstance(value, dict) else value
    return depth > 0 and all(_is_shallow(item, depth - 1) for item in items)


def _outline(value: Any, depth: int) -> str:
    if not _spans_lines(value, depth):
        return _inline(value)
    if isinstance(value, str):
        return clean(value).rstrip("\n")
    if isinstance(value, list):
        return "\n".join(f"- {_indented(item, depth + 1)}" for item in value)
    return "\n".join(
        f"{clean(key)}:\n  {_indented(item, depth + 1)}"
        if _spans_lines(item, depth + 1)
        else f"{clean(key)}: {_inline(item)}"
        for key, item in value.items()
    )


def _indented(value: Any, depth: int) -> str:
    return _outline(value, depth).replace("\n", "\n  ")


def _spans_lines(value: Any, depth: int) -> bool:
    if isinstance(value, str):
        return "\n" in value.rstrip("\n")
    if isinstance(value, list) and all(isinstance(item, int | float) for item in value):
        return False
    return isinstance(value, dict | list) and bool(value) and depth < _MAX_INDENTS


def _inline(value: Any) -> str:
    if isinstance(value, str):
        text = clean(value).rstrip("\n")
        # Keep the quotes if they matter: "7" instead of 7 is often the bug.
        return as_json(text) if _NEEDS_QUOTES.fullmatch(text) else text
    try:
        return clean(json.dumps(value, ensure_ascii=False))
    except RecursionError:
        return "…"
