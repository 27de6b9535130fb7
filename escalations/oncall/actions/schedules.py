from datetime import datetime

from django.db import IntegrityError, transaction
from django.db.models import F

from escalations import clock
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.lib.exceptions import Invalid
from escalations.models import Actor, Queue, User
from escalations.models.oncall import Override, Schedule, Turn


@transaction.atomic
def save_schedule(schedule: Schedule, people: list[User], actor: Actor) -> None:
    Queue.objects.lock(schedule.queue_id)
    try:
        schedule.save()
    except IntegrityError:
        raise Invalid.at("/name", "This queue already has a schedule of that name.") from None
    schedule.turns.all().delete()
    Turn.objects.bulk_create(Turn(schedule=schedule, user=person) for person in people)
    _record(EventType.SCHEDULE_SAVED, schedule, actor, people=[person.username for person in people])


@transaction.atomic
def delete_schedule(schedule: Schedule, actor: Actor) -> None:
    Queue.objects.lock(schedule.queue_id)
    _record(EventType.SCHEDULE_DELETED, schedule, actor)
    schedule.delete()


@transaction.atomic
def add_override(schedule: Schedule, person: User, start: datetime, end: datetime, actor: Actor) -> None:
    if end <= start:
        raise Invalid.at("/end", "An override must end after it starts.")
    if end <= clock.now():
        raise Invalid.at("/end", "That time has already passed.")
    _record_override(EventType.OVERRIDE_ADDED, schedule.overrides.create(user=person, start=start, end=end), actor)


@transaction.atomic
def remove_override(override: Override, actor: Actor) -> None:
    _record_override(EventType.OVERRIDE_REMOVED, override, actor)
    override.delete()


@transaction.atomic
def revoke_feeds(schedule: Schedule, actor: Actor) -> None:
    Schedule.objects.filter(pk=schedule.pk).update(feed_version=F("feed_version") + 1)
    _record(EventType.SCHEDULE_FEEDS_REVOKED, schedule, actor)


def _record_override(event_type: EventType, override: Override, actor: Actor) -> None:
    times = {"start": override.start.isoformat(), "end": override.end.isoformat()}
    _record(event_type, override.schedule, actor, person=override.user.username, **times)


def _record(event_type: EventType, schedule: Schedule, actor: Actor, **data: object) -> None:
    record_event(event_type, actor, schedule.queue, schedule=schedule.name, **data)
