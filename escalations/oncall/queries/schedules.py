"""Who is on call. Pages, feeds and paging all get the answer from `get_rotation`."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db.models import Exists, OuterRef, Prefetch, QuerySet

from escalations import clock
from escalations.accounts.access import Member
from escalations.models import Membership, Queue, Role, User
from escalations.models.oncall import Channel, Message, Override, PastShift, Schedule, Turn
from escalations.oncall.rotations import Rotation, Shift

_IS_OPERATOR = Exists(
    Membership.objects.filter(
        queue=OuterRef("schedule__queue"),
        user=OuterRef("user"),
        user__is_active=True,
        role__in=[Role.OPERATOR, Role.ADMIN],
    )
)
_TURNS = Turn.objects.annotate(is_covered=_IS_OPERATOR).select_related("user")
_OVERRIDES = Override.objects.filter(_IS_OPERATOR).select_related("user")


@dataclass(frozen=True)
class OnCall:
    schedule: Schedule
    shift: Shift | None
    is_unreachable: bool  # Someone is on call, but has no contact channel that works.


def with_rotations(schedules: QuerySet[Schedule], since: datetime | None = None) -> QuerySet[Schedule]:
    """Prefetch what `get_rotation` needs for times from `since` (default: now) on."""
    # The margin is for a caller that read the clock a moment before this call.
    since = since or clock.now() - timedelta(minutes=1)
    overrides = _OVERRIDES.filter(end__gt=since)
    past = PastShift.objects.filter(end__gt=since).select_related("user")
    return schedules.order_by("name").prefetch_related(
        Prefetch("turns", _TURNS.all()), Prefetch("overrides", overrides), Prefetch("past_shifts", past)
    )


def get_rotation(schedule: Schedule) -> Rotation:
    """The rotation of a schedule from `with_rotations`. Only the queue's operators and admins are ever on call."""
    return Rotation(
        people=[turn.user if turn.is_covered else None for turn in schedule.turns.all()],  # type: ignore[attr-defined]
        days=schedule.days,
        first_day=schedule.first_day,
        handover=schedule.handover,
        zone=ZoneInfo(schedule.time_zone),
        overrides=[Shift(override.user, override.start, override.end) for override in schedule.overrides.all()],
        since=min(schedule.recorded_until, clock.now()),  # The clock may have been set back.
        past=[Shift(shift.user, shift.start, shift.end, shift.is_override) for shift in schedule.past_shifts.all()],
    )


def former_operators(schedule: Schedule) -> list[User]:
    """The people whose turns are gaps, in a schedule from `with_rotations`."""
    turns = zip(schedule.turns.all(), get_rotation(schedule).people, strict=True)
    return list(dict.fromkeys(turn.user for turn, person in turns if person is None))


def reachable_user_ids(people: Iterable[User]) -> set[int]:
    """The ids of those who have a contact channel that works."""
    is_failing = Exists(Message.objects.filter(channel=OuterRef("pk"), is_failing=True))
    channels = Channel.objects.filter(~is_failing, user__in=list(people), state=Channel.State.ON)
    if not settings.EMAIL_CONFIGURED:
        channels = channels.exclude(kind="email")
    return set(channels.values_list("user", flat=True))


def visible_schedules(member: Member) -> QuerySet[Schedule]:
    return Schedule.objects.filter(queue__in=member.queue_ids).select_related("queue")


def on_call_now(member: Member, queue: Queue | None = None) -> list[OnCall]:
    schedules = visible_schedules(member)
    if queue:
        schedules = schedules.filter(queue=queue)
    shifts = {schedule: get_rotation(schedule).shift_at(clock.now()) for schedule in with_rotations(schedules)}
    reachable = reachable_user_ids(shift.person for shift in shifts.values() if shift)
    return [
        OnCall(schedule, shift, is_unreachable=shift is not None and shift.person.pk not in reachable)
        for schedule, shift in shifts.items()
    ]
