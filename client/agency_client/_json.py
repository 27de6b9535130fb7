"""Encode Python values as JSON, and restore their types afterwards."""

import base64
import copy
import dataclasses
import hashlib
import json
import math
from collections import deque
from collections.abc import Mapping, Set
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

MAX_DEPTH = 90  # The server rejects JSON that is nested 100 deep.
MAX_BITS = 14_000  # Python won't format an integer of more than 4,300 decimal digits.
SEQUENCES = (list, tuple, deque)


def dumps(document: Any) -> bytes:
    # backslashreplace writes a lone surrogate as its JSON escape.
    return json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")


def digest(*documents: Any) -> str:
    return hashlib.sha256(json.dumps(documents, sort_keys=True).encode()).hexdigest()[:32]


def encode(value: Any, parents: tuple[int, ...] = ()) -> Any:
    """Convert any value to JSON data. Never raises, so that one unusual value can't prevent a report."""
    if isinstance(value, Enum):
        return encode(value.value, parents)
    if isinstance(value, int) and value.bit_length() > MAX_BITS:
        return hex(value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if id(value) in parents:
        return "<circular reference>"
    if len(parents) >= MAX_DEPTH:
        return "<nested too deeply>"
    try:
        return _encode_object(value, (*parents, id(value)))
    except Exception:
        return f"<{type(value).__name__}>"


def _encode_object(value: Any, parents: tuple[int, ...]) -> Any:
    if (members := members_of(value)) is not None:
        return {_encode_key(key): encode(member, parents) for key, member in members.items()}
    if isinstance(value, SEQUENCES):
        return [encode(item, parents) for item in value]
    if isinstance(value, Set):
        return sorted((encode(item, parents) for item in value), key=dumps)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, bytes | bytearray | memoryview):
        return _bytes_to_text(bytes(value))
    if hasattr(value, "tolist"):  # NumPy arrays and similar types.
        return encode(value.tolist(), parents)
    text = str(value)
    # The default repr contains a memory address, which would make the same brief look different after a restart.
    return f"<{type(value).__name__}>" if text == object.__repr__(value) else text


def members_of(value: Any) -> Mapping[Any, Any] | None:
    """Return the contents of a mapping, dataclass or pydantic model by name. None for any other value."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, type):
        return None
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    if hasattr(value, "model_dump"):
        dump = value.model_dump()
        return dump if isinstance(dump, Mapping) else {"root": dump}
    return None


def _encode_key(key: Any) -> str:
    encoded = encode(key)
    return encoded if isinstance(encoded, str) else dumps(encoded).decode()


def _bytes_to_text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return base64.b64encode(data).decode()


def restore(document: Any, like: Any) -> Any:
    """Convert `document` back to the types of `like`, the value that it was encoded from before any edits."""
    if isinstance(document, dict):
        if isinstance(like, Mapping):
            keys = {_encode_key(key): key for key in like}
            return {keys.get(key, key): restore(item, like.get(keys.get(key, key))) for key, item in document.items()}
        if members_of(like) is not None:
            return _restore_record(document, like)
    if isinstance(document, list) and type(like) is list:
        return _restore_items(document, like)
    if like is not None and dumps(encode(like)) == dumps(document):
        return like
    with suppress(ValueError, TypeError, ArithmeticError):
        return _convert(document, like)
    return copy.deepcopy(document)


def _restore_record(document: dict[str, Any], like: Any) -> Any:
    """Copy a dataclass or pydantic model with the document's values. Keys that match no field are dropped."""
    changes = {
        name: restore(document[name], getattr(like, name, None)) if name in document else _default(like, name)
        for name in members_of(like) or ()
    }
    if not dataclasses.is_dataclass(like):
        return like.model_copy(update=changes)
    record = copy.copy(like)
    for name, value in changes.items():
        # Unlike replace(), this works for init=False fields and InitVars as well as frozen classes.
        object.__setattr__(record, name, value)
    return record


def _default(record: Any, name: str) -> Any:
    """Return the default for a field that was removed from the brief, or None if it has no default."""
    if not dataclasses.is_dataclass(record):
        model_field = type(record).model_fields.get(name)
        return (
            None
            if model_field is None or model_field.is_required()
            else model_field.get_default(call_default_factory=True)
        )
    field = record.__dataclass_fields__[name]
    if field.default_factory is not dataclasses.MISSING:
        return field.default_factory()
    return None if field.default is dataclasses.MISSING else field.default


def _restore_items(document: list[Any], like: Any) -> list[Any]:
    """Restore the types of a list's items.

    An unchanged item is matched by value, even if it moved. Any other item takes the type of the original at its
    index or, past the end, the type that all the originals share.
    """
    originals = list(like)
    unchanged = {dumps(encode(item)): item for item in originals}
    example = originals[0] if len({type(item) for item in originals}) == 1 else None
    return [
        restore(item, unchanged.get(dumps(item), originals[index] if index < len(originals) else example))
        for index, item in enumerate(document)
    ]


def _convert(document: Any, like: Any) -> Any:
    """Convert an edited value to the type of the original."""
    kind = type(like)
    if isinstance(document, list) and isinstance(like, (*SEQUENCES, Set)):
        return getattr(kind, "_make", kind)(_restore_items(document, like))
    if isinstance(like, Enum):
        return kind(document)
    if isinstance(like, date | time):
        return kind.fromisoformat(document)
    if isinstance(like, timedelta):
        return timedelta(seconds=document)
    if isinstance(like, Decimal | UUID | PurePath) and isinstance(document, str | int | float):
        return kind(str(document))
    if isinstance(like, bytes) and isinstance(document, str):
        return document.encode() if _bytes_to_text(like).encode() == like else base64.b64decode(document, validate=True)
    return copy.deepcopy(document)
