from datetime import datetime

from ninja import Field, Schema

from escalations.lib.openapi import Object


class Actor(Schema):
    type: str
    id: str | None = Field(description="It stays the same when the name changes.")
    name: str


class Event(Schema):
    id: str
    type: str
    at: datetime
    actor: Actor
    queue: str | None
    task_id: str | None
    escalation_id: str | None
    user: str | None = Field(description="The person whom an event outside any queue is about.")
    data: Object


class EventList(Schema):
    items: list[Event]
    next_cursor: str | None
