"""Takes pictures out of a transcript's values, so that no page shows base64."""

import re
from typing import Any

import re2

from escalations.lib.pictures import LABEL, Picture, extract_pictures
from escalations.transcripts import Call, Part
from escalations.transcripts.values import maybe_json

_MAX_DEPTH = 50
_MIN_LENGTH = 44  # No picture is shorter.
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{1000,}+={0,2}")
_ENCODED = re.compile(r"data:|[\w+/=\r\n-]{44,}+\Z", re.ASCII)
_LONG_WORD = re2.compile(rb"[A-Za-z0-9+/]{200}")


def take_pictures(value: Any) -> tuple[Any, list[Picture]]:
    """Return the value with a placeholder for each picture, and the pictures. JSON inside a string is searched too."""
    found: list[Picture] = []
    return _take(value, found, 0), found


def pictures_in(part: Part) -> list[Picture]:
    values = [part.arguments, part.result and part.result.content] if isinstance(part, Call) else part.content
    return take_pictures(values)[1]


def _take(value: Any, found: list[Picture], depth: int) -> Any:
    if depth > _MAX_DEPTH:
        return value
    if isinstance(value, dict):
        return {key: _take(item, found, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_take(item, found, depth + 1) for item in value]
    if not isinstance(value, str) or len(value) < _MIN_LENGTH:
        return value
    if (parsed := maybe_json(value)) is not value:
        count = len(found)
        taken = _take(parsed, found, depth + 1)
        return taken if len(found) > count else value
    words, pictures = extract_pictures(value)
    found += pictures
    return words or LABEL


def is_encoded(value: Any) -> bool:
    return isinstance(value, str) and bool(_ENCODED.match(value))


def without_base64(text: str) -> str:
    """Replace other encoded files, such as a PDF or a recording, with their size."""

    def describe(match: re.Match[str]) -> str:
        is_encoded = len(set(match[0][:1000])) > 20  # Not a long number, a hex dump or padding.
        return f"[{len(match[0]) * 3 // 4:,} bytes as base64]" if is_encoded else match[0]

    # RE2 rules out a long log several times as fast.
    return (
        _BASE64.sub(describe, text)
        if len(text) >= 1000 and _LONG_WORD.search(text.encode("ascii", "replace"))
        else text
    )
