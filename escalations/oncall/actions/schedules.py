"""Changes to schedules. None of them alters who was on call in the past."""

from datetime import datetime, timedelta

from django.db import IntegrityError, transaction
from django.db.models import F, Q, QuerySet

from escalations import clock
from escalations.accounts.queries import get_operators
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.lib.exceptions import Invalid
from escalations.models import Actor, Queue, User
from escalations.models.oncall import Override, PastShift, Schedule, Turn
from escalations.oncall.queries.schedules import get_rotation, with_rotations

_EDITABLE_FIELDS = ["name", "time_zone", "days", "first_day", "handover"]


@transaction.atomic
def save_schedule(schedule: Schedule, people: list[User], actor: Actor) -> None:
    """Create or change a schedule, with effect from now."""
    Queue.objects.lock(schedule.queue_id)
    if schedule.pk:
        _record_past(_stored(schedule))
    try:
        schedule.save(update_fields=_EDITABLE_FIELDS if schedule.pk else None)
    except IntegrityError:
        raise Invalid.at("/name", "This queue already has a schedule of that name.") from None
    schedule.turns.all().delete()
    Turn.objects.bulk_create(Turn(schedule=schedule, user=person) for person in people)
    _record(EventType.SCHEDULE_SAVED, schedule, actor, people=[person.username for person in people])


@transaction.atomic
def delete_schedule(schedule: Schedule, actor: Actor) -> None:
    """A policy step that is left empty stays, because active pagings count steps by number."""
    Queue.objects.lock(schedule.queue_id)
    _record(EventType.SCHEDULE_DELETED, schedule, actor)
    schedule.delete()


@transaction.atomic
def add_override(schedule: Schedule, person: User, start: datetime, end: datetime, actor: Actor) -> Override:
    """An override whose start has passed starts now."""
    Queue.objects.lock(schedule.queue_id)
    now = clock.now()
    if end <= start:
        raise Invalid.at("/end", "An override must end after it starts.")
    if end <= now:
        raise Invalid.at("/end", "That time has already passed.")
    if not get_operators(schedule.queue_id).contains(person):
        raise Invalid.at("/person", f"{person} is no longer an operator of this queue.")
    override = _stored(schedule).overrides.create(user=person, start=max(start, now), end=end)
    _record_override(EventType.OVERRIDE_ADDED, override, actor)
    return override


@transaction.atomic
def remove_override(override: Override, actor: Actor) -> None:
    """Delete an override that hasn't started, or end a running one now."""
    Queue.objects.lock(override.schedule.queue_id)
    if not _end_overrides(Override.objects.filter(pk=override.pk), actor):
        raise Invalid.at("", "That override had already ended.")


def end_overrides_of(user: User, queue: Queue, actor: Actor) -> None:
    """Call this with the queue locked."""
    _end_overrides(Override.objects.filter(user=user, schedule__queue=queue), actor)


def record_past_of(user: User, queue: Queue) -> None:
    """Record the past of the user's schedules. Call this with the queue locked, before their membership changes."""
    for schedule in queue.schedules.filter(Q(turns__user=user) | Q(overrides__user=user)).distinct():
        _record_past(schedule)


@transaction.atomic
def revoke_feeds(schedule: Schedule, actor: Actor) -> None:
    Schedule.objects.filter(pk=schedule.pk).update(feed_version=F("feed_version") + 1)
    _record(EventType.SCHEDULE_FEEDS_REVOKED, schedule, actor)


def _stored(schedule: Schedule) -> Schedule:
    if stored := Schedule.objects.filter(pk=schedule.pk).first():
        return stored
    raise Invalid.at("", "This schedule was deleted a moment ago.")


def _record_past(schedule: Schedule) -> None:
    """Store the shifts up to now, so that a change to the rotation applies only from now on."""
    now = clock.now()
    # Start just inside what is recorded, to extend a shift that is still running.
    since = min(schedule.recorded_until, now) - timedelta(microseconds=1)
    stored = Schedule.objects.filter(pk=schedule.pk)
    shifts = get_rotation(with_rotations(stored, since).get()).shifts(since, now)
    schedule.past_shifts.filter(end__gt=since).delete()
    PastShift.objects.bulk_create(
        PastShift(
            schedule=schedule,
            user=shift.person,
            start=shift.start,
            end=min(shift.end, now),
            is_override=shift.is_override,
        )
        for shift in shifts
    )
    stored.update(recorded_until=now)


def _end_overrides(overrides: QuerySet[Override], actor: Actor) -> int:
    """Remove what is left of these overrides, and return how many hadn't ended."""
    now = clock.now()
    unfinished = list(overrides.filter(end__gt=now).select_related("user", "schedule__queue"))
    for override in unfinished:
        override.start = max(override.start, now)  # The event names only the part that is removed.
        _record_override(EventType.OVERRIDE_REMOVED, override, actor)
    overrides.filter(start__gte=now).delete()
    overrides.filter(end__gt=now).update(end=now)
    return len(unfinished)


def _record_override(event_type: EventType, override: Override, actor: Actor) -> None:
    times = {"start": override.start.isoformat(), "end": override.end.isoformat()}
    _record(event_type, override.schedule, actor, person=override.user.username, **times)


def _record(event_type: EventType, schedule: Schedule, actor: Actor, **data: object) -> None:
    record_event(event_type, actor, schedule.queue, schedule=schedule.name, **data)
