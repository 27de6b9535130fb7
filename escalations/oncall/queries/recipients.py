"""Which channels a queue's policies lead to."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from django.conf import settings

from escalations import clock
from escalations.accounts.queries import operators_of
from escalations.models import Queue, Severity
from escalations.models.oncall import Channel, Policy, Schedule, Step
from escalations.oncall.queries.schedules import rotation_of, with_rotations

LOOK_AHEAD = timedelta(days=28)


@dataclass(frozen=True)
class RouteStep:
    """A step as it stands at this moment."""

    channels: list[Channel]
    wait: timedelta


class Recipients:
    """A queue's on-call setup, read once."""

    def __init__(self, queue: Queue) -> None:
        self.queue = queue
        self._routes: dict[int, list[RouteStep]] = {}

    @cached_property
    def policies(self) -> list[Policy]:
        policies = Policy.objects.filter(queue=self.queue).order_by("-severity")
        return list(policies.prefetch_related("steps__people", "steps__schedules", "steps__channels"))

    def route(self, severity: int) -> list[RouteStep]:
        """Every step to take, repeats included."""
        if severity not in self._routes:
            self._routes[severity] = self._route(severity)
        return self._routes[severity]

    def policy_for(self, severity: int) -> Policy | None:
        return next((policy for policy in self.policies if policy.severity <= severity), None)

    def warnings(self, policy: Policy) -> list[str]:
        found = []
        steps = list(policy.steps.all())
        if not any(_usable(self._channels(step)) for step in steps):
            instead = " Until it does, every channel of the queue is told instead." if self.channels else ""
            falls_back = not any(self._channels(step) for step in steps)
            found.append(f"This policy would reach nobody right now.{instead if falls_back else ''}")
        for number, step in enumerate(steps, 1):
            found += [f"Step {number}: {gap}" for gap in dict.fromkeys(self._gaps(step))]
        return found

    @cached_property
    def channels(self) -> list[Channel]:
        return list(Channel.objects.filter(queue=self.queue, state=Channel.State.ON).defer("target", "secret"))

    def _route(self, severity: int) -> list[RouteStep]:
        policy = self.policy_for(severity)
        if policy is None:
            return [RouteStep(self.channels, timedelta(0))] if severity >= Severity.NORMAL else []
        stops = [RouteStep(self._channels(step), timedelta(minutes=step.wait_minutes)) for step in policy.steps.all()]
        if not any(stop.channels for stop in stops):
            return [RouteStep(self.channels, timedelta(0))]
        return stops * (policy.repeats + 1)

    def _channels(self, step: Step) -> list[Channel]:
        on_call = [rotation_of(self._schedules[schedule.pk]).on_call(clock.now()) for schedule in step.schedules.all()]
        people = dict.fromkeys(filter(None, [*step.people.all(), *on_call]))
        shared = [channel for channel in step.channels.all() if channel in self.channels]
        return shared + [channel for person in people for channel in self._contacts.get(person.pk, [])]

    def _gaps(self, step: Step) -> list[str]:
        gaps, people, now = [], list(step.people.all()), clock.now()
        for schedule in step.schedules.all():
            rotation = rotation_of(self._schedules[schedule.pk])
            people += [shift.person for shift in rotation.shifts(now, now + LOOK_AHEAD)]
            if rotation.on_call(now) is None:
                gaps.append(f"nobody is on call now in {schedule}.")
        for person in people:
            if person.pk not in self._deciders:
                gaps.append(f"{person} is no longer an operator of this queue.")
            elif not _usable(self._contacts.get(person.pk, [])):
                gaps.append(f"{person} has no contact channel that works.")
        working = _usable(self.channels)
        gaps += [f"the channel {channel} doesn't work." for channel in step.channels.all() if channel not in working]
        return gaps or ([] if self._channels(step) else ["it names nobody."])

    @cached_property
    def _schedules(self) -> dict[int, Schedule]:
        return {schedule.pk: schedule for schedule in with_rotations(Schedule.objects.filter(queue=self.queue))}

    @cached_property
    def _deciders(self) -> set[int]:
        return set(operators_of(self.queue.pk).values_list("pk", flat=True))

    @cached_property
    def _contacts(self) -> dict[int | None, list[Channel]]:
        contacts = defaultdict(list)
        for channel in Channel.objects.filter(user__in=self._deciders, state=Channel.State.ON).defer(
            "target", "secret"
        ):
            contacts[channel.user_id].append(channel)
        return contacts


def _usable(channels: list[Channel]) -> list[Channel]:
    return [channel for channel in channels if channel.kind != "email" or settings.EMAIL_CONFIGURED]
