"""Safe access to JSON of any shape."""

import json
from typing import Any

from escalations.transcripts.types import Json, Message, Part, Role

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "agent", "model", "gpt", "bot", "chatbot", "tool-call"), "assistant"),
    **dict.fromkeys(("tool", "function", "observation", "ipython", "tool-response", "toolresult"), "tool"),
}


def first(data: Json, *keys: str) -> Any:
    """Return the first value under these keys that isn't None."""
    for key in keys:
        if key in data and (value := data[key]) is not None:
            return value
    return None


def get_str(data: Json, *keys: str) -> str:
    """Return the first non-empty string or integer under these keys, as a string."""
    for key in keys:
        if key in data and type(value := data[key]) in (str, int) and value != "":
            return str(value)
    return ""


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return [] if value is None or value == "" else [value]


def maybe_json(value: Any) -> Any:
    """Parse a string that contains a JSON object or array. Return any other value unchanged."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def without(data: Json, *keys: str) -> Json:
    """Return the object without these keys, and without empty values."""
    return {key: value for key, value in data.items() if key not in keys and value not in (None, "", [], {})}


def comparable(value: Any) -> str:
    """Return a string that is the same for an object and for its JSON, in any order of its keys."""
    parsed = maybe_json(value)
    try:
        return repr(sorted(parsed.items()) if isinstance(parsed, dict) else parsed)
    except RecursionError:
        return value if isinstance(value, str) else str(id(value))


def is_same(value: Any, other: Any) -> bool:
    try:
        return bool(value == other)
    except RecursionError:
        return False


def parse_role(speaker: str) -> Role:
    return _ROLES.get(speaker) or _ROLES.get(speaker.strip().lower(), "other")


def make_message(speaker: str, parts: list[Part], name: str = "") -> Message:
    """Build a message. An unknown role is kept as the speaker's name."""
    role = parse_role(speaker)
    return Message(role, parts, name or (speaker if role == "other" else ""))
