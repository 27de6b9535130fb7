"""What a message says, before a sender formats it for its service."""

from dataclasses import asdict, dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from escalations.lib.text import clip, printable


class Purpose(StrEnum):
    PAGE = "page"  # One escalation or incident needs a person.
    DIGEST = "digest"  # Several do, or more have joined an incident.
    ACKNOWLEDGE = "acknowledge"  # These two follow a page, on services that keep an alert open.
    RESOLVE = "resolve"
    EVENT = "event"  # An audit log event, for webhooks that take every event.
    PERSONAL = "personal"  # For one person, such as a failed canary.
    TEST = "test"


@dataclass(frozen=True)
class Item:
    """An escalation that needs a person. An incident is represented by its most severe open one."""

    id: str
    url: str
    summary: str
    severity: str
    kind: str
    agent: str
    task_id: str
    open_count: int = 1

    @property
    def facts(self) -> str:
        incident = f" · {self.open_count:,} open with this error" if self.open_count > 1 else ""
        return printable(f"{self.severity} {self.kind} · agent {self.agent} · task {self.task_id}{incident}")


@dataclass(frozen=True)
class MessageContent:
    subject: str
    url: str
    queue: str = ""
    severity: str = "normal"
    items: tuple[Item, ...] = ()
    omitted: int = 0  # Items of a digest that aren't listed.
    event: dict[str, Any] = field(default_factory=dict)  # `type` and `data`, for Purpose.EVENT.

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "MessageContent":
        return cls(**{**stored, "items": tuple(Item(**item) for item in stored["items"])})

    def as_text(self, summary_limit: int = 1500) -> str:
        parts = [
            f"{clip(item.summary, summary_limit)}\n{item.facts}\nEscalation {item.id}\n{item.url}"
            for item in self.items
        ]
        if self.omitted:
            parts.append(f"And {self.omitted:,} more: {self.url}")
        return "\n\n".join(parts) or f"{self.subject}\n{self.url}"


@dataclass(frozen=True)
class OutgoingMessage:
    id: str  # The same on every attempt, so that a receiver can deduplicate.
    purpose: Purpose
    content: MessageContent
    created_at: datetime
    target: str = field(repr=False)
    secret: str = field(default="", repr=False)
    thread: str = ""  # Shared by the messages about one alert.
    row_id: int = 0  # The primary key of its Message.
