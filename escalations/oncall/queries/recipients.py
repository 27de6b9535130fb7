from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.utils.formats import date_format
from django.utils.functional import cached_property
from django.utils.timezone import localtime

from escalations import clock
from escalations.accounts.queries import get_operators
from escalations.models import Queue, Severity, User
from escalations.models.oncall import Channel, Message, Policy, Schedule, Step
from escalations.models.oncall.messages import ALWAYS_PAGED
from escalations.oncall.queries.schedules import former_operators, get_rotation, with_rotations

LOOK_AHEAD = timedelta(days=28)
# After the queue's channels are paged without a policy, new failures only add to digests for this long.
DEFAULT_WAIT = timedelta(hours=1)


@dataclass(frozen=True)
class RouteStep:
    """A policy step, with the channels that it reaches right now."""

    channels: list[Channel]
    wait: timedelta


def first_channels(route: list[RouteStep]) -> list[Channel]:
    """Those of the first step that reaches anyone."""
    return next((step.channels for step in route if step.channels), [])


class Recipients:
    """Resolves a queue's policies to channels, reading each table once."""

    def __init__(self, queue: Queue) -> None:
        self.queue = queue
        self._routes: dict[int, list[RouteStep]] = {}

    @cached_property
    def policies(self) -> list[Policy]:
        policies = self.queue.policies.order_by("-severity")
        return list(policies.prefetch_related("steps__people", "steps__schedules", "steps__channels"))

    def route(self, severity: int) -> list[RouteStep]:
        """Every step to take, repeats included. It is empty if nobody is meant to be paged."""
        if severity not in self._routes:
            self._routes[severity] = self._build_route(severity)
        return self._routes[severity]

    def contacts_of(self, people: list[User]) -> list[Channel]:
        return [channel for person in people for channel in self._contacts.get(person.pk, [])]

    def policy_for(self, severity: int) -> Policy | None:
        return next((policy for policy in self.policies if policy.severity <= severity), None)

    def warnings(self, policy: Policy) -> list[str]:
        warnings = []
        steps = list(policy.steps.all())
        reached = [channel for step in steps for channel in self._resolve(step)]
        if not self._working(reached):
            warnings.append("This policy would reach nobody right now.")
            if self.channels and self._falls_back(reached):
                warnings[0] += " Until it does, every channel of the queue is told instead."
        for number, step in enumerate(steps, 1):
            warnings += [f"Step {number}: {problem}" for problem in dict.fromkeys(self._problems(step))]
        return warnings

    @cached_property
    def channels(self) -> list[Channel]:
        return list(self.queue.channels.filter(state=Channel.State.ON).defer("target", "secret"))

    def _build_route(self, severity: int) -> list[RouteStep]:
        policy = self.policy_for(severity)
        if policy is None:
            is_paged = severity >= ALWAYS_PAGED or (severity >= Severity.NORMAL and self._pages_by_default)
            return [RouteStep(self.channels, DEFAULT_WAIT)] if is_paged else []
        steps = [RouteStep(self._resolve(step), timedelta(minutes=step.wait_minutes)) for step in policy.steps.all()]
        if self._falls_back([channel for step in steps for channel in step.channels]):
            return [RouteStep(self.channels, DEFAULT_WAIT)]
        return steps * (policy.repeats + 1)

    def _falls_back(self, reached: list[Channel]) -> bool:
        """Whether the queue's channels are paged instead of a policy that reaches these."""
        return not reached or (not usable(reached) and bool(usable(self.channels)))

    def _working(self, channels: list[Channel]) -> list[Channel]:
        return [channel for channel in usable(channels) if channel.pk not in self._failing_ids]

    @cached_property
    def _failing_ids(self) -> set[int]:
        return set(Message.objects.filter(is_failing=True).values_list("channel", flat=True).distinct())

    def _resolve(self, step: Step) -> list[Channel]:
        on_call = [get_rotation(self._schedules[schedule.pk]).on_call(clock.now()) for schedule in step.schedules.all()]
        people = dict.fromkeys(filter(None, [*step.people.all(), *on_call]))
        shared = [channel for channel in step.channels.all() if channel in self.channels]
        return shared + self.contacts_of(list(people))

    def _problems(self, step: Step) -> list[str]:
        problems = []
        people = list(step.people.all())
        now = clock.now()
        for schedule in step.schedules.all():
            rotation = get_rotation(self._schedules[schedule.pk])
            people += [shift.person for shift in rotation.shifts(now, now + LOOK_AHEAD)]
            people += former_operators(self._schedules[schedule.pk])
            if gaps := rotation.gaps(now, now + LOOK_AHEAD):
                when = "now" if gaps[0].start <= now else f"from {date_format(localtime(gaps[0].start), 'j M, H:i T')}"
                problems.append(f"nobody is on call {when} in {schedule}.")
        for person in people:
            if person.pk not in self._operator_ids:
                problems.append(f"{person} is no longer an operator of this queue.")
            elif not self._working(self._contacts.get(person.pk, [])):
                problems.append(f"{person} has no contact channel that works.")
        working = self._working(self.channels)
        for channel in step.channels.all():
            if channel not in working:
                problems.append(f"the channel {channel} doesn't work.")
        return problems or ([] if self._resolve(step) else ["it names nobody."])

    @cached_property
    def _pages_by_default(self) -> bool:
        """Whether the queue has channels, or else schedules that no policy uses yet."""
        has_channels = self.queue.channels.exclude(state=Channel.State.REMOVED).exists()
        return has_channels or (not self.policies and self.queue.schedules.exists())

    @cached_property
    def _schedules(self) -> dict[int, Schedule]:
        return {schedule.pk: schedule for schedule in with_rotations(self.queue.schedules.all())}

    @cached_property
    def _operator_ids(self) -> set[int]:
        return set(get_operators(self.queue.pk).values_list("pk", flat=True))

    @cached_property
    def _contacts(self) -> dict[int | None, list[Channel]]:
        contacts = defaultdict(list)
        channels = Channel.objects.filter(user__in=self._operator_ids, state=Channel.State.ON)
        for channel in channels.defer("target", "secret"):
            contacts[channel.user_id].append(channel)
        return contacts


def usable(channels: list[Channel]) -> list[Channel]:
    return [channel for channel in channels if channel.kind != "email" or settings.EMAIL_CONFIGURED]
