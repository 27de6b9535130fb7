from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from escalations.models import User


@dataclass(frozen=True)
class Shift:
    """A person is on call from `start` up to, but not including, `end`."""

    person: User
    start: datetime
    end: datetime
    is_override: bool = False


@dataclass(frozen=True)
class Gap:
    """Nobody is on call from `start` up to `end`."""

    start: datetime
    end: datetime


@dataclass(frozen=True)
class Rotation:
    """People take turns of `days` days, handing over at the same time on the zone's wall clock."""

    people: Sequence[User | None]  # Nobody covers a turn that is None.
    days: int
    first_day: date
    handover: time
    zone: ZoneInfo
    overrides: Sequence[Shift] = ()  # Where two overlap, the later in the list wins.
    since: datetime | None = None  # Before this time, `past` applies instead of the turns and overrides.
    past: Sequence[Shift] = ()

    def on_call(self, at: datetime) -> User | None:
        shift = self.shift_at(at)
        return shift.person if shift else None

    def shifts(self, start: datetime, end: datetime) -> list[Shift]:
        """The shifts that overlap a period, in order and in UTC. Overrides split the turns that they fall in."""
        start = start.astimezone(UTC)
        end = end.astimezone(UTC)
        shifts = list(self._turns(start, end))
        for override in self.overrides:
            cover = Shift(override.person, override.start.astimezone(UTC), override.end.astimezone(UTC), True)
            shifts = [part for shift in shifts for part in _outside(shift, cover)] + [cover]
        shifts.sort(key=lambda shift: shift.start)
        if self.since:
            shifts = _splice(self.past, shifts, self.since)
        return [shift for shift in shifts if shift.start < end and shift.end > start]

    def timeline(self, start: datetime, end: datetime) -> list[Shift | Gap]:
        """The shifts that overlap a period, with the gaps between them. A gap doesn't extend beyond the period."""
        covered_until = start.astimezone(UTC)
        end = end.astimezone(UTC)
        timeline: list[Shift | Gap] = []
        for shift in self.shifts(start, end):
            if covered_until < shift.start:
                timeline.append(Gap(covered_until, shift.start))
            timeline.append(shift)
            covered_until = shift.end
        return [*timeline, Gap(covered_until, end)] if covered_until < end else timeline

    def gaps(self, start: datetime, end: datetime) -> list[Gap]:
        return [period for period in self.timeline(start, end) if isinstance(period, Gap)]

    def shift_at(self, at: datetime) -> Shift | None:
        at = at.astimezone(UTC)
        return next(iter(self.shifts(at, at + timedelta(microseconds=1))), None)

    def _turns(self, start: datetime, end: datetime) -> Iterator[Shift]:
        if not self.people:
            return
        # Begin early: the handover may come later in the day than `start`, or be moved by a clock change.
        turn = max(0, (start.astimezone(self.zone).date() - self.first_day).days // self.days - 2)
        while (begins := self._handover(turn)) < end:
            ends = self._handover(turn + 1)
            person = self.people[turn % len(self.people)]
            if person and begins < ends:  # A zone that crosses the date line skips a whole day.
                yield Shift(person, begins, ends)
            turn += 1

    def _handover(self, turn: int) -> datetime:
        # Counted on the wall clock but compared in UTC, because Python compares two times of one zone by their
        # wall clock. A time that occurs twice means the first; a skipped one moves forward with the clocks.
        day = self.first_day + timedelta(days=turn * self.days)
        return datetime.combine(day, self.handover, self.zone).astimezone(UTC)


def _splice(past: Sequence[Shift], planned: list[Shift], at: datetime) -> list[Shift]:
    """The past shifts up to `at`, then the planned ones. A shift that runs through `at` stays in one piece."""
    before = [replace(shift, end=min(shift.end, at)) for shift in past if shift.start < at]
    after = [shift for shift in planned if shift.end > at]
    if after and after[0].start < at:
        running = after[0]
        continues = before and before[-1] == replace(running, start=before[-1].start, end=at)
        after[0] = replace(running, start=before.pop().start if continues else at)
    return before + after


def _outside(shift: Shift, cover: Shift) -> Iterator[Shift]:
    if shift.start < cover.start:
        yield replace(shift, end=min(shift.end, cover.start))
    if shift.end > cover.end:
        yield replace(shift, start=max(shift.start, cover.end))
