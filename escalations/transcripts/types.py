"""The types that every format is parsed into.

Content is kept as sent, because a page shows only a few messages and cleans only those.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

Json = dict[str, Any]
Role = Literal["system", "user", "assistant", "tool", "other"]
TextKind = Literal["text", "thinking", "error", "attachment", "json", "bookkeeping"]
Approval = Literal["", "requested", "approved", "denied"]

SHARED_ANSWER = "Answered together with the next call."
SUMMARY_LABEL = "Earlier messages, summarised"


@dataclass(slots=True)
class Text:
    """A part of a message that is neither a call nor a result.

    A picture is an attachment whose content is its base64, data URL or http(s) URL, exactly as sent. Bookkeeping is an
    entry that the page folds away. The label says in a few words what either is.
    """

    content: Any
    kind: TextKind = "text"
    label: str = ""


@dataclass(slots=True)
class ApprovalNote(Text):
    """A step in a call's approval. Pairing moves it into the call; without one, it is shown as text."""

    approval: Approval = ""
    reason: str = ""
    call_id: str = ""
    approval_id: str = ""


@dataclass(slots=True)
class Result:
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
    """Its position among the calls with the same name and arguments."""
    occurrences: int = 1
    approval: Approval = ""
    """A denied call is neither failed nor unanswered."""
    approval_reason: str = ""


Part = Text | Call | Result


@dataclass(slots=True)
class Message:
    role: Role
    parts: list[Part]
    name: str = ""
    """The speaker, if the transcript gives more than a role."""
    number: int = 0
    """Its position in the transcript as sent, from 1."""


@dataclass(slots=True)
class Repeat(Message):
    """Takes the place of an entry whose content another entry shows."""

    role: Role = "other"
    parts: list[Part] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Transcript:
    """A conversation. Results are inside their calls; a result among the parts matches no call."""

    messages: list[Message]
    length: int
    """How many messages were sent."""
