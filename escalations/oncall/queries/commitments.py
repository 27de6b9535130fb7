"""What on-call would lose with a person or a schedule, to show before either is removed."""

from dataclasses import dataclass, field, replace
from datetime import timedelta

from escalations import clock
from escalations.accounts.queries import get_operators
from escalations.models import Queue, User
from escalations.models.oncall import Override, Schedule
from escalations.oncall.queries.schedules import get_rotation, with_rotations
from escalations.oncall.rotations import Shift

LOOK_AHEAD = timedelta(days=180)


@dataclass(frozen=True)
class Commitments:
    """A person's part in a queue's on-call. False if they have none."""

    on_call_in: list[Schedule] = field(default_factory=list)
    rotations: list[Schedule] = field(default_factory=list)
    shifts: list[tuple[Schedule, Shift]] = field(default_factory=list)  # Their turns from now to LOOK_AHEAD.
    overrides: list[Override] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.rotations or self.overrides or self.steps)


def get_commitments(queue: Queue, user: User) -> Commitments:
    """Someone who isn't an operator or admin has none, even if a schedule or policy still names them."""
    found = Commitments()
    if not get_operators(queue.pk).contains(user):
        return found
    found.steps.extend(steps_naming(queue, user))
    for schedule in with_rotations(queue.schedules.all()):
        rotation = get_rotation(schedule)
        now = clock.now()
        if rotation.on_call(now) == user:
            found.on_call_in.append(schedule)
        if user in rotation.people:
            found.rotations.append(schedule)
        found.overrides.extend(cover for cover in schedule.overrides.all() if cover.user == user and cover.end > now)
        # Their own overrides end with them, and would hide the turns beneath.
        rotation = replace(rotation, overrides=[cover for cover in rotation.overrides if cover.person != user])
        shifts = rotation.shifts(now, now + LOOK_AHEAD)
        found.shifts.extend(
            (schedule, replace(shift, start=max(shift.start, now))) for shift in shifts if shift.person == user
        )
    found.shifts.sort(key=lambda pair: pair[1].start)
    found.overrides.sort(key=lambda override: override.start)
    return found


def steps_naming(queue: Queue, target: User | Schedule) -> list[str]:
    """Describe each policy step that names the person or schedule."""
    policies = queue.policies.order_by("severity").prefetch_related("steps__people", "steps__schedules")
    return [
        f"Step {number} of the policy for {policy.get_severity_display()} severity"
        for policy in policies
        for number, step in enumerate(policy.steps.all(), 1)
        if target in [*step.people.all(), *step.schedules.all()]
    ]
