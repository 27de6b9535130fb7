"""JSON text in and out, such that a document comes back exactly as it was sent."""

import hashlib
import json
import marshal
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
_encoder = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":"))
_QUICK_LEVELS = 5
_MANY = 1_000  # So many items are mostly small ones, not worth a check each.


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


def _is_plain(value: Any) -> bool:
    """Whether it holds only built-in types. marshal refuses all others, and is the one such walk that runs in C."""
    try:
        marshal.dumps(value, 2)
    except ValueError:
        return False
    return True


# The standard encoder is far quicker, but can't be told how to spell a float. So it gets only the parts without one,
# and only near the top, or a deep document would be walked once for each level.
def _compact(value: Any, level: int = 0) -> str:
    if isinstance(value, str):
        return encode_basestring(value)
    if isinstance(value, (dict, list, tuple)):
        if level < _QUICK_LEVELS and _is_plain(value):
            return _encoder.encode(value)
        below = level + 1 if len(value) < _MANY else _QUICK_LEVELS
        if isinstance(value, dict):
            pairs = [f"{encode_basestring(key)}:{_compact(item, below)}" for key, item in value.items()]
            return "{" + ",".join(pairs) + "}"
        return "[" + ",".join([_compact(item, below) for item in value]) + "]"
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, SpelledFloat):
        return value.spelling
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
