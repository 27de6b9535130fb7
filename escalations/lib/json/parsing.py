"""Lenient parsing of JSON from outside."""

import json
import math
from typing import Any

from escalations.lib.exceptions import InputError, Invalid, InvalidJSON, pointer_to
from escalations.lib.json.codec import parse_float
from escalations.lib.text import clip

MAX_NESTING = 100
_TOO_DEEP = InputError("", f"The JSON is nested deeper than the limit of {MAX_NESTING} levels.")
_MAX_POINTERS = 20
# Maps the surrogates that `surrogateescape` makes of invalid bytes.
_WINDOWS_1252 = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}


def parse_bytes(body: bytes, *, finite: bool = False) -> tuple[Any, list[str]]:
    """Return the document and a warning for each repair. With `finite`, NaN and Infinity are errors."""
    encoding = json.detect_encoding(body)
    try:
        return parse_text(body.decode(encoding, "surrogatepass"), finite=finite)
    except UnicodeDecodeError as error:
        if not encoding.startswith("utf-8"):
            raise InvalidJSON(
                f"The body looks like {encoding.upper()}, but breaks off at byte {error.start}."
            ) from None
    value, warnings = parse_text(body.decode(encoding, "surrogateescape").translate(_WINDOWS_1252), finite=finite)
    return value, ["The body is not valid UTF-8: its stray bytes were read as Windows-1252.", *warnings]


def parse_text(text: str, *, finite: bool = False) -> tuple[Any, list[str]]:
    non_finite = False

    def parse_number(literal: str) -> float:
        nonlocal non_finite
        number = parse_float(literal)
        non_finite = non_finite or not math.isfinite(number)
        return number

    try:
        # Not strict: a traceback pasted in by a shell has raw line breaks.
        value = json.loads(text, parse_float=parse_number, parse_constant=parse_number, strict=False)
    except json.JSONDecodeError as error:
        raise InvalidJSON(f"Not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}.") from None
    except RecursionError:
        raise Invalid(_TOO_DEEP) from None
    except ValueError:
        raise Invalid.at("", "A whole number is over the limit of 4,300 digits.") from None
    _check_nesting(value)
    if not non_finite:
        return value, []
    pointers: list[str] = []
    value = _without_non_finite(value, "", pointers)
    if finite and pointers:
        raise Invalid(*(InputError(pointer, "JSON has no NaN or Infinity.") for pointer in pointers))
    return value, [f"{clip(pointer, 200)} is NaN or Infinity, and became null." for pointer in pointers]


def _check_nesting(value: Any) -> None:
    level = [value] if type(value) in (dict, list) else []
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return
    raise Invalid(_TOO_DEEP)


def _without_non_finite(value: Any, pointer: str, found: list[str]) -> Any:
    def child(key: str | int, item: Any) -> Any:
        if not isinstance(item, dict | list | float):
            return item
        # Clipped, or a long key above many values would cost their product.
        return _without_non_finite(item, pointer_to(pointer[:200], key) if len(found) < _MAX_POINTERS else "", found)

    if isinstance(value, dict):
        return {key: child(key, item) for key, item in value.items()}
    if isinstance(value, list):
        return [child(index, item) for index, item in enumerate(value)]
    if isinstance(value, float) and not math.isfinite(value):
        if len(found) < _MAX_POINTERS:
            found.append(pointer)
        return None
    return value
