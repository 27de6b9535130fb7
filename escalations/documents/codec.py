"""JSON text in and out, such that a document comes back exactly as it was sent."""

import hashlib
import json
import math
from datetime import UTC, datetime
from json.encoder import encode_basestring
from typing import Any


class SpelledFloat(float):
    """A number that Python would spell otherwise: `19.90`, `1e3`, or more digits than a float holds."""

    __slots__ = ("spelling",)
    spelling: str


def read_float(spelling: str) -> float:
    number = float(spelling)
    if repr(number) == spelling or not math.isfinite(number):
        return number
    spelled = SpelledFloat(number)
    spelled.spelling = spelling
    return spelled


_decoder = json.JSONDecoder(parse_float=read_float)


def loads(text: str) -> Any:
    """Read text that `dumps` wrote. For text from outside, see `reading`."""
    return _decoder.decode(text)


def dumps(value: Any, *, indent: int | None = None) -> str:
    """JSON that is safe to store or send: NUL and lone surrogates are escaped, and all else stays readable."""
    text = _compact(value) if indent is None else _indented(value, " " * indent, "\n")
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def digest(value: Any) -> str:
    return hashlib.sha256(dumps(value).encode()).hexdigest()


def canonical(value: Any) -> str:
    """Equal for equal documents, whatever their key order. Unlike `==`, it tells 1 from 1.0 and from true."""
    return json.dumps(value, sort_keys=True)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else dumps(value)


def rfc3339(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


# The standard encoder can't be told how to spell a float, hence these two.
def _compact(value: Any) -> str:
    if isinstance(value, str):
        return encode_basestring(value)
    if isinstance(value, dict):
        return "{" + ",".join([f"{encode_basestring(key)}:{_compact(item)}" for key, item in value.items()]) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_compact, value)) + "]"
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, SpelledFloat):
        return value.spelling
    if isinstance(value, int | float):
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
