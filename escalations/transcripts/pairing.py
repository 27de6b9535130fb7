"""Pairs each tool result with its call, and counts repeated calls."""

from collections import Counter, defaultdict, deque

from escalations.transcripts.failures import looks_failed
from escalations.transcripts.types import Call, Message, Result
from escalations.transcripts.values import maybe_json


class _PendingCalls:
    """The calls that have no result yet.

    Ids get reused, so the latest turn is searched first. A result without an id matches only that turn.
    """

    def __init__(self) -> None:
        self.by_id: dict[str, Call] = {}
        self.turn: list[Call] = []
        self.turn_is_over = False
        self.index: defaultdict[tuple[str, str], deque[Call]] = defaultdict(deque)

    def add(self, call: Call) -> None:
        if self.turn_is_over:
            self.turn = []
            self.turn_is_over = False
            self.index.clear()
        self.by_id[call.call_id] = call
        self.turn.append(call)

    def match(self, result: Result) -> Call | None:
        self.turn_is_over = True
        if len(self.turn) == 1 and self.turn[0].call_id == result.call_id:
            return self.turn.pop()  # The usual turn needs no index, which saves a third of pairing's time.
        while self.turn:
            latest = self.turn.pop()
            for key in (("id", latest.call_id), ("name", latest.name), ("any", "")):
                self.index[key].appendleft(latest)
        if not result.call_id:
            return self._next("name", result.name) or self._next("any", "")
        if call := self._next("id", result.call_id):
            return call
        call = self.by_id.get(result.call_id)
        return call if call and call.result is None else self._next("id", "")

    def _next(self, field: str, value: str) -> Call | None:
        calls = self.index.get((field, value))
        while calls:
            if (call := calls.popleft()).result is None:
                return call
        return None


def pair_results(messages: list[Message]) -> list[Message]:
    """Move results into their calls, and drop the messages that this leaves empty."""
    pending = _PendingCalls()
    for message in messages:
        if message.role == "user":
            pending.turn_is_over = True
            if all(isinstance(part, Result) for part in message.parts):
                message.role = "tool"
        remaining = []
        for part in message.parts:
            result = part.result if isinstance(part, Call) else part
            if isinstance(result, Result):
                result.failed = result.failed or looks_failed(result.content)
            elif isinstance(part, Call):
                pending.add(part)
            if isinstance(part, Result) and (call := pending.match(part)):
                call.result = part
            else:
                remaining.append(part)
        message.parts = remaining
    return [message for message in messages if message.parts]


def count_repeats(messages: list[Message]) -> None:
    calls = [(part, _signature(part)) for message in messages for part in message.parts if isinstance(part, Call)]
    seen: Counter[tuple[str, str]] = Counter()
    for call, signature in calls:
        seen[signature] += 1
        call.occurrence = seen[signature]
    for call, signature in calls:
        call.occurrences = seen[signature]


def _signature(call: Call) -> tuple[str, str]:
    arguments = maybe_json(call.arguments)
    try:
        return call.name, repr(sorted(arguments.items()) if isinstance(arguments, dict) else arguments)
    except RecursionError:
        return call.name, str(call.arguments)
