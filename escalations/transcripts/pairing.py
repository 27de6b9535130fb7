"""Puts each tool's result with its call, and counts repeated calls."""

from collections import Counter, defaultdict, deque

from escalations.transcripts.failures import looks_failed
from escalations.transcripts.types import Call, Message, Part, Result
from escalations.transcripts.values import decoded


class _Waiting:
    """The calls that a result may still answer.

    Ids get reused, so the latest turn's calls come first. A result without an id answers only that turn.
    """

    def __init__(self) -> None:
        self.earlier: dict[str, Call] = {}
        self.turn: list[Call] = []
        self.turn_is_over = False
        self.index: defaultdict[tuple[str, str], deque[Call]] = defaultdict(deque)

    def add(self, call: Call) -> None:
        if self.turn_is_over:
            self.turn, self.turn_is_over = [], False
            self.index.clear()
        self.earlier[call.call_id] = call
        self.turn.append(call)

    def answered_by(self, result: Result) -> Call | None:
        self.turn_is_over = True
        if len(self.turn) == 1 and self.turn[0].call_id == result.call_id:  # By far the commonest case.
            return self.turn.pop()
        while self.turn:
            latest = self.turn.pop()
            for key in (("id", latest.call_id), ("name", latest.name), ("any", "")):
                self.index[key].appendleft(latest)
        if not result.call_id:
            return self._next("name", result.name) or self._next("any", "")
        if call := self._next("id", result.call_id):
            return call
        call = self.earlier.get(result.call_id)
        return call if call and call.result is None else self._next("id", "")

    def _next(self, field: str, value: str) -> Call | None:
        calls = self.index.get((field, value))
        while calls:
            if (call := calls.popleft()).result is None:
                return call
        return None


def pair(messages: list[Message]) -> list[Message]:
    """Moves results into their calls, and leaves out the messages that held nothing else."""
    waiting = _Waiting()
    for message in messages:
        if message.role == "user":
            waiting.turn_is_over = True
            if all(isinstance(part, Result) for part in message.parts):
                message.role = "tool"
        message.parts = [part for part in message.parts if _stays(part, waiting)]
    return [message for message in messages if message.parts]


def _stays(part: Part, waiting: _Waiting) -> bool:
    if isinstance(part, Call):
        if part.result is None:
            waiting.add(part)
        else:
            _judge(part.result)
    elif isinstance(part, Result):
        _judge(part)
        if call := waiting.answered_by(part):
            call.result = part
            return False
    return True


def _judge(result: Result) -> None:
    result.failed = result.failed or looks_failed(result.content)


def count_repeats(messages: list[Message]) -> None:
    calls = [(part, _signature(part)) for message in messages for part in message.parts if isinstance(part, Call)]
    seen: Counter[tuple[str, str]] = Counter()
    for call, signature in calls:
        seen[signature] += 1
        call.occurrence = seen[signature]
    for call, signature in calls:
        call.occurrences = seen[signature]


def _signature(call: Call) -> tuple[str, str]:
    arguments = decoded(call.arguments)
    try:
        return call.name, repr(sorted(arguments.items()) if isinstance(arguments, dict) else arguments)
    except RecursionError:
        return call.name, str(call.arguments)
