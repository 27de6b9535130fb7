from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from escalations.callbacks.actions import outbox
from escalations.events import signatures, wakeups
from escalations.events.types import EventType
from escalations.models import Actor, Escalation, Event, Queue, Task, User, Via, prepared_sql
from escalations.oncall.actions import hooks
from escalations.search.actions import CHANGES_TEXT

_collected: ContextVar[list[Event] | None] = ContextVar("collected_events", default=None)


def record_event(
    type: EventType, actor: Actor, subject: Escalation | Task | Queue | User | None, /, **data: Any
) -> Event:
    """Write an event, with its wake-ups and messages. Call it in the action's transaction, after the change."""
    event = Event(type=str(type), actor_type=actor.type, actor_id=actor.id, actor_name=actor.name, data=data)
    if isinstance(subject, Escalation):
        event.escalation = subject
        event.task_id = subject.task_id
        event.queue_id = subject.queue_id
    elif isinstance(subject, Task):
        event.task = subject
        event.queue_id = subject.queue_id
    elif isinstance(subject, User):
        event.user = subject
    else:
        event.queue = subject
    signatures.sign_event(event)
    if isinstance(subject, Escalation):
        on_call = prepared_sql.insert_escalation_event(event, mark_stale=type in CHANGES_TEXT)
    else:
        prepared_sql.insert(event)
    if (collected := _collected.get()) is not None:
        collected.append(event)
    if isinstance(subject, Escalation):
        wakeups.notify(type, subject)
        hooks.handle_event(event, on_call)
        outbox.handle_event(event, subject)
    else:
        hooks.handle_setup_event(event)
    return event


def via_data(via: Via | None) -> dict[str, str]:
    """The data for an event that says how it came only if that was by Slack."""
    return {"via": via.value} if via else {}


@contextmanager
def collect_events() -> Iterator[list[Event]]:
    """List the events that this thread records, including any that are then rolled back."""
    events: list[Event] = []
    token = _collected.set(events)
    try:
        yield events
    finally:
        _collected.reset(token)


def record_copies(event: Event, subjects: list[tuple[int, int]]) -> None:
    """Record the same event for the rest of an incident, given as (escalation id, task id) pairs."""
    names = ("type", "at", "queue_id", "actor_type", "actor_id", "actor_name", "data")
    shared = {name: getattr(event, name) for name in names}
    copies = (Event(**shared, escalation_id=pk, task_id=task_id) for pk, task_id in subjects)
    hooks.handle_event_copies(event, Event.objects.bulk_create(map(signatures.sign_event, copies)))
