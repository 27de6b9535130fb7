from datetime import datetime

from ninja import Field, Schema

from escalations.lib.openapi import Object


class EventFilters(Schema):
    escalation_id: str = ""
    queue: str = ""
    type: str = Field("", description="A type such as `escalation.decided`, or its first word.")
    actor: str = Field("", description="A name, as it was then.")
    since: str = Field("", description="A time, or a date in UTC.")
    until: str = Field("", description="A time, or a date in UTC, which is included.")
    order: str = Field("", description="`newest` or `oldest` first. By default newest, but oldest for one escalation.")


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
