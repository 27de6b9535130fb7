"""Writes the audit log, and with each event whatever it owes."""

from typing import Any

from escalations.actions import paging, search_index, wakeups
from escalations.models import Actor, Escalation, Event, Queue, Task, User, signatures, tables


def record(type: str, actor: Actor, subject: Escalation | Task | Queue | User | None, /, **data: Any) -> Event:
    """Call it inside the action's transaction, after the change itself."""
    event = Event(type=type, actor_type=actor.type, actor_id=actor.id, actor_name=actor.name, data=data)
    if isinstance(subject, Escalation):
        event.escalation, event.task_id, event.queue_id = subject, subject.task_id, subject.queue_id
    elif isinstance(subject, Task):
        event.task, event.queue_id = subject, subject.queue_id
    elif isinstance(subject, User):
        event.user = subject
    else:
        event.queue = subject
    tables.insert(signatures.sign_event(event))
    if isinstance(subject, Escalation):
        wakeups.follow(type, subject.public_id)
        search_index.follow(event)
        paging.follow(event)
    return event
