"""The shape that every format is read into.

Content stays as it was sent: a page shows few of a transcript's messages, and cleans only those.
"""

from dataclasses import dataclass
from typing import Any, Literal

Json = dict[str, Any]
Role = Literal["system", "user", "assistant", "tool", "other"]
TextKind = Literal["text", "thinking", "error", "attachment", "json"]

SHARED_ANSWER = "Answered together with the next call."


@dataclass(slots=True)
class Text:
    content: Any
    kind: TextKind = "text"
    label: str = ""


@dataclass(slots=True)
class Result:
    """What a tool answered."""

    content: Any
    call_id: str = ""
    name: str = ""
    failed: bool = False


@dataclass(slots=True)
class Call:
    name: str
    arguments: Any
    call_id: str = ""
    result: Result | None = None
    occurrence: int = 1
    """Which one this is, of the calls with this name and these arguments."""
    occurrences: int = 1


Part = Text | Call | Result


@dataclass(slots=True)
class Message:
    role: Role
    parts: list[Part]
    name: str = ""
    """Who spoke, where the transcript says more than the role."""
    number: int = 0
    """Its place in the transcript as sent, from 1."""


@dataclass(frozen=True, slots=True)
class Transcript:
    """A conversation. Each result sits in its call; one left among the parts answers no known call."""

    messages: list[Message]
    length: int
    """How many messages were sent."""
