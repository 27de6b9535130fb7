"""The badges above a conversation, each of which steps through the parts that it counts."""

from bisect import bisect_right
from dataclasses import dataclass

from django.template.defaultfilters import pluralize

from escalations.desk.conversation.rows import call_state, has_failed, short_line
from escalations.transcripts import Call, Part
from escalations.transcripts.values import maybe_json


@dataclass(frozen=True, slots=True)
class Mark:
    key: str
    label: str
    noun: str
    tone: str
    positions: list[int]


@dataclass(frozen=True, slots=True)
class Step:
    """One of a mark's parts. The steps wrap around."""

    mark: Mark
    number: int

    @classmethod
    def at(cls, mark: Mark, position: int) -> "Step":
        return cls(mark, max(1, bisect_right(mark.positions, position)))

    @property
    def position(self) -> int:
        return self.mark.positions[self.number - 1]

    @property
    def previous(self) -> int:
        return self.mark.positions[self.number - 2 if self.number > 1 else -1]

    @property
    def next(self) -> int:
        return self.mark.positions[self.number % len(self.mark.positions)]


def find_marks(parts: list[Part]) -> list[Mark]:
    calls = {position: part for position, part in enumerate(parts, 1) if isinstance(part, Call)}
    states = {position: call_state(call) for position, call in calls.items()}

    def in_state(state: str) -> list[int]:
        return [position for position in states if states[position] == state]

    marks = [
        _counted("errors", "error", "danger", [position for position, part in enumerate(parts, 1) if has_failed(part)]),
        _most_repeated(calls),
        _counted("unanswered", "unanswered call", "warning", in_state("unanswered")),
        _counted("pending", "pending approval", "accent", in_state("pending")),
        _counted("denied", "denied call", "", in_state("denied")),
    ]
    return [mark for mark in marks if mark]


def _counted(key: str, noun: str, tone: str, positions: list[int]) -> Mark | None:
    count = len(positions)
    return Mark(key, f"{count:,} {noun}{pluralize(count)}", noun, tone, positions) if count else None


def _most_repeated(calls: dict[int, Call]) -> Mark | None:
    most = max(calls.values(), key=lambda call: call.occurrences, default=None)
    if most is None or most.occurrences == 1:
        return None
    arguments = maybe_json(most.arguments)
    positions = [
        position
        for position, call in calls.items()
        if call.name == most.name and call.occurrences == most.occurrences and maybe_json(call.arguments) == arguments
    ]
    label = f"Same {short_line(most.name, 40)} call ×{most.occurrences:,}"
    return Mark("repeats", label, "repeat", "warning", positions) if positions else None
