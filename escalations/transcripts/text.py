"""Turns what an agent sent into text that reads well. The result is plain text, still to be escaped."""

import json
import re
from collections.abc import Iterator
from typing import Any

from escalations.transcripts.values import as_object, decoded, first, word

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
_UNSHOWABLE = re.compile("[\x00\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
_DATA_URL = re.compile(r"(data:[\w.+-]{1,40}/[\w.+-]{1,80};base64,)[A-Za-z0-9+/=]{200,}")
_LOOKS_TYPED = re.compile(r"|true|false|null|-?\d[\d.eE+-]*|\s.*|.*\s")
_TEXT_TYPES = ("text", "input_text", "output_text", "summary_text", "reasoning_text")
_TEXT_KEYS = frozenset(("type", "text", "content", "value", "id", "annotations", "cache_control", "_meta"))
_MEDIA_WORDS = ("image", "audio", "video", "file", "document", "binary", "screenshot")
_MAX_INDENTS = 12


def clean(text: str) -> str:
    """The text as a terminal would have left it, without escapes and control characters."""
    text = _ESCAPE.sub("", text)
    if "\r" in text:
        # A progress bar redraws its line; only the last drawing stays.
        text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    return _DATA_URL.sub(r"\1…", _UNSHOWABLE.sub("\ufffd", _INVISIBLE.sub("", text)))


def readable(value: Any) -> str:
    """A tool's arguments or answer: text as it is, and data as an outline whose strings keep their lines."""
    value = decoded(value)
    if isinstance(value, list) and value and all(map(_is_block, value)):
        return "\n".join(_block_as_text(block) for block in value)
    if _is_block(value) and text_of(value) is not None:
        return _block_as_text(value)
    return outline(value)


def outline(value: Any) -> str:
    if isinstance(value, str):
        return clean(value)
    return "" if value is None else "\n".join(_outline(value, 0))


def as_json(value: Any) -> str:
    """Indented JSON, or compact where the indents would dwarf the content."""
    return clean(json.dumps(value, ensure_ascii=False, indent=2 if _is_shallow(value, _MAX_INDENTS) else None))


def text_of(block: Any) -> str | None:
    """The words of a plain text block, in any format."""
    if not isinstance(block, dict):
        return None
    if word(block, "type", "block_type", "content_type") in _TEXT_TYPES or block.keys() == {"text"}:
        text = first(block, "text", "content", "value")
        return text if isinstance(text, str) else None
    return None


def attachment_label(block: Any) -> str:
    """Such as `image: chart.png`; empty for a block that is no attachment."""
    block = as_object(block)
    kind = word(block, "type", "kind", "block_type")
    medium = next((each for each in _MEDIA_WORDS if each in kind), "")
    if not medium or "call" in kind:
        return ""
    details = {**block, **as_object(first(block, "source", kind))}
    names = (word(details, key) for key in ("filename", "title", "path", "url", "image_url", "file_id"))
    name = next((each for each in names if each and not each.startswith("data:")), "")
    name = name or word(details, "media_type", "mediaType", "mime_type", "mimeType")
    return f"{medium}: {name}" if name else medium


def _is_block(value: Any) -> bool:
    """Whether this is text or a picture in a format's wrapping, rather than a tool's own data."""
    if text_of(value) is not None:
        return _TEXT_KEYS.issuperset(value)
    return attachment_label(value).startswith(("image", "audio")) and not value.keys().isdisjoint(
        ("source", "data", "image_url", "base64")
    )


def _block_as_text(block: Any) -> str:
    text = text_of(block)
    return clean(f"[{attachment_label(block)}]") if text is None else outline(decoded(text))


def _is_shallow(value: Any, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return True
    items = value.values() if isinstance(value, dict) else value
    return depth > 0 and all(_is_shallow(item, depth - 1) for item in items)


def _outline(value: Any, depth: int) -> Iterator[str]:
    if not _spans_lines(value, depth):
        yield _inline(value)
    elif isinstance(value, str):
        yield from clean(value).rstrip("\n").split("\n")
    elif isinstance(value, list):
        for item in value:
            for index, line in enumerate(_outline(item, depth + 1)):
                yield f"  {line}" if index else f"- {line}"
    else:
        for key, item in value.items():
            if _spans_lines(item, depth + 1):
                yield f"{clean(key)}:"
                yield from (f"  {line}" for line in _outline(item, depth + 1))
            else:
                yield f"{clean(key)}: {_inline(item)}"


def _spans_lines(value: Any, depth: int) -> bool:
    if isinstance(value, str):
        return "\n" in value.rstrip("\n")
    if isinstance(value, list) and all(isinstance(item, int | float) for item in value):
        return False
    return isinstance(value, dict | list) and bool(value) and depth < _MAX_INDENTS


def _inline(value: Any) -> str:
    if isinstance(value, str):
        text = value = clean(value).rstrip("\n")
        # "7" where 7 was wanted is often the whole fault, so the quotes stay.
        if not _LOOKS_TYPED.fullmatch(text):
            return text
    try:
        return clean(json.dumps(value, ensure_ascii=False))
    except RecursionError:
        return "…"
