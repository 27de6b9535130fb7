"""Wake parked long polls. A lost wake-up only delays a response."""

from collections.abc import Callable

from django.db import connection, transaction

from escalations.events.types import EventType
from escalations.models import Escalation

CHANNEL = "agency_wakeups"
INBOX = "inbox"  # Every inbox's poll subscribes to this, and then also to its supervisor's own topic.
# A hold wakes a poll so that it waits only until the hold is due, and then applies it.
_DECISION_EVENTS = (EventType.DECISION_HELD, EventType.DECIDED, EventType.WITHDRAWN)
# An escalation returns to its supervisor's inbox when its hold ends.
_INBOX_EVENTS = (EventType.SENT_TO_SUPERVISOR, EventType.DECISION_UNDONE, EventType.DECISION_CANCELLED)
WAKING_EVENTS = (*_DECISION_EVENTS, *_INBOX_EVENTS)

# This process's ASGI front, which is woken directly.
listeners: list[Callable[[str], None]] = []


def inbox_topic(supervisor_id: int) -> str:
    return f"{INBOX}/{supervisor_id}"  # An escalation's id in a URL can't contain a slash.


def is_inbox_topic(topic: str) -> bool:
    return topic.startswith(f"{INBOX}/")


def get_topic(event_type: str, public_id: str, supervisor_id: int | None) -> str | None:
    if event_type in _DECISION_EVENTS:
        return public_id
    return inbox_topic(supervisor_id) if supervisor_id and event_type in _INBOX_EVENTS else None


def notify(event_type: str, escalation: Escalation) -> None:
    if event_type not in WAKING_EVENTS:
        return
    topic = get_topic(event_type, escalation.public_id, escalation.waiting_on_id)
    if topic is None:
        return
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_notify(%s, %s)", [CHANNEL, topic])  # Delivered on commit.

    def wake() -> None:
        for listener in listeners:
            listener(topic)

    transaction.on_commit(wake, robust=True)
