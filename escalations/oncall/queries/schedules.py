"""Rotations, read from their tables."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from django.db.models import Prefetch, QuerySet

from escalations import clock
from escalations.accounts.access import Member
from escalations.models import Queue, User
from escalations.models.oncall import Override, Schedule, Turn
from escalations.oncall.rotations import Rotation, Shift


@dataclass(frozen=True)
class OnCall:
    schedule: Schedule
    shift: Shift[User] | None


def with_rotations(schedules: QuerySet[Schedule], since: datetime | None = None) -> QuerySet[Schedule]:
    """Loads all that `rotation_of` needs to answer for times from `since` on."""
    overrides = Override.objects.filter(end__gt=since or clock.now()).select_related("user")
    turns = Turn.objects.select_related("user")
    return schedules.order_by("name").prefetch_related(Prefetch("turns", turns), Prefetch("overrides", overrides))


def rotation_of(schedule: Schedule) -> Rotation[User]:
    people = [turn.user for turn in schedule.turns.all()]
    overrides = [Shift(override.user, override.start, override.end) for override in schedule.overrides.all()]
    zone = ZoneInfo(schedule.time_zone)
    return Rotation(people, schedule.days, schedule.first_day, schedule.handover, zone, overrides)


def schedules_for(member: Member) -> QuerySet[Schedule]:
    return Schedule.objects.filter(queue__in=member.queue_ids).select_related("queue")


def on_call_now(member: Member, queue: Queue | None = None) -> list[OnCall]:
    schedules = schedules_for(member).filter(queue=queue) if queue else schedules_for(member)
    return [OnCall(schedule, _current_shift(schedule)) for schedule in with_rotations(schedules)]


def _current_shift(schedule: Schedule) -> Shift[User] | None:
    now = clock.now()
    return next(iter(rotation_of(schedule).shifts(now, now + timedelta(microseconds=1))), None)
