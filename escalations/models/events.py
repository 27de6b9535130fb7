"""The audit log."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.db import models

from escalations import clock
from escalations.models.agents import Agent
from escalations.models.escalations import Escalation
from escalations.models.fields import UNCHECKED, DocumentField, PlainTextField
from escalations.models.queues import Queue, User
from escalations.models.tasks import Task


@dataclass(frozen=True, slots=True)
class Actor:
    """Who caused an event: a permanent id, and the name at the time."""

    type: str
    id: int | None
    name: str

    @classmethod
    def operator(cls, user: User) -> "Actor":
        """A person working on an escalation."""
        return cls("operator", user.pk, user.username)

    @classmethod
    def user(cls, user: User) -> "Actor":
        """A person doing anything else."""
        return cls("user", user.pk, user.username)

    @classmethod
    def agent(cls, agent: Agent) -> "Actor":
        return cls("agent", agent.pk, agent.name)

    @classmethod
    def supervisor(cls, agent: Agent) -> "Actor":
        return cls("supervisor", agent.pk, agent.name)

    @classmethod
    def deadline(cls) -> "Actor":
        return cls("deadline", None, "deadline")

    @classmethod
    def system(cls) -> "Actor":
        return cls("system", None, "Agency")

    @classmethod
    def command(cls) -> "Actor":
        return cls("command", None, "command line")


class EventDataField(DocumentField):
    """Always loads as a dict, so that the log stays readable after tampering."""

    def from_db_value(self, value: str | None, *_: Any) -> Any:
        with suppress(ValueError, TypeError, RecursionError):
            if isinstance(data := super().from_db_value(value), dict):
                return data
        return {"unreadable": str(value)}


class Event(models.Model):
    """`data` holds codes, names and digests, never a task's content: that can be erased, and events can't."""

    type = models.CharField(max_length=50)
    at = models.DateTimeField(default=clock.now)
    queue = models.ForeignKey(Queue, models.PROTECT, null=True, related_name="events", **UNCHECKED)
    task = models.ForeignKey(Task, models.PROTECT, null=True, related_name="events", db_index=False)
    escalation = models.ForeignKey(Escalation, models.PROTECT, null=True, related_name="events")
    # The subject of an event outside any queue, such as a login or a personal token.
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    actor_type = models.CharField(max_length=12)
    actor_id = models.BigIntegerField(null=True)
    actor_name = PlainTextField()
    data = EventDataField(default=dict)
    signature = models.CharField(max_length=56)

    class Meta:
        indexes = [
            models.Index(fields=["queue", "id"], name="event_by_queue"),
            models.Index(fields=["type", "id"], name="event_by_type"),
        ]
