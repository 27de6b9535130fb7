from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from django.db.models import Prefetch, QuerySet

from escalations import clock
from escalations.accounts.access import Member
from escalations.models import Queue
from escalations.models.oncall import Override, Schedule, Turn
from escalations.oncall.rotations import Rotation, Shift


@dataclass(frozen=True)
class OnCall:
    schedule: Schedule
    shift: Shift | None


def with_rotations(schedules: QuerySet[Schedule], since: datetime | None = None) -> QuerySet[Schedule]:
    """Prefetch what `get_rotation` needs for times from `since` (default: now) on."""
    overrides = Override.objects.filter(end__gt=since or clock.now()).select_related("user")
    turns = Turn.objects.select_related("user")
    return schedules.order_by("name").prefetch_related(Prefetch("turns", turns), Prefetch("overrides", overrides))


def get_rotation(schedule: Schedule) -> Rotation:
    people = [turn.user for turn in schedule.turns.all()]
    overrides = [Shift(override.user, override.start, override.end) for override in schedule.overrides.all()]
    zone = ZoneInfo(schedule.time_zone)
    return Rotation(people, schedule.days, schedule.first_day, schedule.handover, zone, overrides)


def visible_schedules(member: Member) -> QuerySet[Schedule]:
    return Schedule.objects.filter(queue__in=member.queue_ids).select_related("queue")


def on_call_now(member: Member, queue: Queue | None = None) -> list[OnCall]:
    schedules = visible_schedules(member)
    if queue:
        schedules = schedules.filter(queue=queue)
    return [OnCall(schedule, get_rotation(schedule).shift_at(clock.now())) for schedule in with_rotations(schedules)]
