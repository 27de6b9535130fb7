"""Careful access to JSON that may have any shape."""

import json
from typing import Any

from escalations.transcripts.types import Json, Message, Part, Role

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "agent", "model", "gpt", "bot", "chatbot", "tool-call"), "assistant"),
    **dict.fromkeys(("tool", "function", "observation", "ipython", "tool-response", "toolresult"), "tool"),
}


def first(holder: Json, *keys: str) -> Any:
    """The value of the first key that has one."""
    for key in keys:
        if key in holder and (value := holder[key]) is not None:
            return value
    return None


def word(holder: Json, *keys: str) -> str:
    """A name or an id: the first key that holds a string or an integer."""
    for key in keys:
        if key in holder and type(value := holder[key]) in (str, int) and value != "":
            return str(value)
    return ""


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return [] if value is None or value == "" else [value]


def decoded(value: Any) -> Any:
    """The object or list that a string spells; any other value as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def role_of(speaker: str) -> Role:
    return _ROLES.get(speaker) or _ROLES.get(speaker.strip().lower(), "other")


def spoken_by(speaker: str, parts: list[Part], name: str = "") -> Message:
    """A message from a role in any wording. An unknown one is kept as the speaker's name."""
    role = role_of(speaker)
    return Message(role, parts, name or (speaker if role == "other" else ""))
