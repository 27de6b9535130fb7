"""JSON encoding and decoding that returns a document exactly as it was sent."""

import hashlib
import json
import marshal
import math
from datetime import UTC, datetime
from json.encoder import encode_basestring
from typing import Any


class RawFloat(float):
    """A float that keeps its source text: `19.90`, `1e3`, or more digits than a float holds."""

    __slots__ = ("text",)
    text: str


def parse_float(text: str) -> float:
    number = float(text)
    if repr(number) == text or not math.isfinite(number):
        return number
    raw = RawFloat(number)
    raw.text = text
    return raw


_decoder = json.JSONDecoder(parse_float=parse_float)
_encoder = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":"))
_FAST_LEVELS = 5
_LARGE_SIZE = 1_000  # Items of a collection this large are mostly too small to be worth checking.


def loads(text: str) -> Any:
    """Parse text that `dumps` wrote. For outside text, see `parsing`."""
    return _decoder.decode(text)


def dumps(value: Any, *, indent: int | None = None) -> str:
    """Encode JSON that is safe to store or send: NUL and lone surrogates are escaped, other Unicode isn't."""
    text = _compact(value) if indent is None else _indented(value, " " * indent, "\n")
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def digest(value: Any) -> str:
    return hashlib.sha256(dumps(value).encode()).hexdigest()


def canonical(value: Any) -> str:
    """A string for comparing documents. It ignores key order but, unlike `==`, tells 1 from 1.0 and true."""
    return json.dumps(value, sort_keys=True)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else dumps(value)


def rfc3339(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def _is_plain(value: Any) -> bool:
    """Whether the value holds only built-in types. marshal rejects all others, and runs in C."""
    try:
        marshal.dumps(value, 2)
    except ValueError:
        return False
    return True


# The standard encoder can't write a RawFloat, so it gets the parts without one: 1.7 times as fast on a 2 MB transcript.
# Only the top levels are checked, or a deep document would be walked once per level.
def _compact(value: Any, level: int = 0) -> str:
    if isinstance(value, str):
        return encode_basestring(value)
    if isinstance(value, (dict, list, tuple)):
        if level < _FAST_LEVELS and _is_plain(value):
            return _encoder.encode(value)
        next_level = level + 1 if len(value) < _LARGE_SIZE else _FAST_LEVELS
        if isinstance(value, dict):
            pairs = [f"{encode_basestring(key)}:{_compact(item, next_level)}" for key, item in value.items()]
            return "{" + ",".join(pairs) + "}"
        return "[" + ",".join([_compact(item, next_level) for item in value]) + "]"
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, RawFloat):
        return value.text
    if isinstance(value, (int, float)):
        return str(value)
    if isinstance(value, datetime):
        return f'"{rfc3339(value)}"'
    raise TypeError(f"{type(value).__name__} is not JSON")


def _indented(value: Any, step: str, margin: str) -> str:
    inner = margin + step
    if isinstance(value, dict) and value:
        pairs = (f"{inner}{encode_basestring(key)}: {_indented(item, step, inner)}" for key, item in value.items())
        return "{" + ",".join(pairs) + margin + "}"
    if isinstance(value, list | tuple) and value:
        return "[" + ",".join(inner + _indented(item, step, inner) for item in value) + margin + "]"
    return _compact(value)
