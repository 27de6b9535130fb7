"""Wake parked long polls. A lost wake-up only delays a response."""

from collections.abc import Callable

from django.db import connection, transaction

from escalations.events.types import EventType

CHANNEL = "agency_wakeups"
INBOX = "inbox"
# A hold wakes a poll so that it waits only until the hold is due, and then applies it.
WAKING_EVENTS = (EventType.DECISION_HELD, EventType.DECIDED, EventType.WITHDRAWN, EventType.SENT_TO_SUPERVISOR)

# This process's ASGI front, which is woken directly.
listeners: list[Callable[[str], None]] = []


def get_topic(event_type: str, public_id: str) -> str:
    return INBOX if event_type == EventType.SENT_TO_SUPERVISOR else public_id


def notify(event_type: str, public_id: str) -> None:
    if event_type not in WAKING_EVENTS:
        return
    topic = get_topic(event_type, public_id)
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_notify(%s, %s)", [CHANNEL, topic])  # Delivered on commit.

    def wake() -> None:
        for listener in listeners:
            listener(topic)

    transaction.on_commit(wake, robust=True)
