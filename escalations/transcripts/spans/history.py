"""Builds one conversation from spans, each of which may repeat everything before it."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable

from escalations.transcripts.failures import looks_failed
from escalations.transcripts.types import Call, Message, Part, Result, Text
from escalations.transcripts.values import comparable

_Key = tuple[str, ...]


class History:
    """The third "yes" in a span's list of messages is new only if fewer than three have been shown."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.shown: defaultdict[_Key, list[Part]] = defaultdict(list)
        self.last_shown: dict[_Key, int] = {}
        """The position of the message that last showed each key."""
        self.last_reply = -1
        self.unexecuted: defaultdict[_Key, deque[Call]] = defaultdict(deque)
        self.executed: set[int] = set()

    def add_input(self, messages: list[Message], *, is_request: bool) -> None:
        """A request's last message is said anew if the model has answered since it was shown."""
        last = messages[-1].parts[-1] if is_request and messages and messages[-1].role == "user" else None
        self._add(messages, lambda part, position: part is last and position < self.last_reply)

    def add_output(self, messages: list[Message], since: int, *, is_reply: bool) -> None:
        """Output is new unless it was shown at or after position `since`. An agent's output may include its history."""
        last = messages[-1].parts[-1] if messages and messages[-1].role == "assistant" else None
        self._add(messages, lambda part, position: (is_reply or part is last) and position < since)

    def add_execution(self, call: Call) -> Call:
        """Return the call that a tool's span carried out, which is this one if no model is known to have made it."""
        for key in (*_call_keys(call), ("name", call.name)):
            waiting = self.unexecuted[key]
            while waiting:
                made = waiting.popleft()
                if id(made) not in self.executed and made.result is None:
                    self.executed.add(id(made))
                    return made
        made = Call(call.name, call.arguments, call.call_id)
        self.executed.add(id(made))
        self._show(Message("assistant", [made]))
        return made

    def _add(self, messages: list[Message], is_new: Callable[[Part, int], bool]) -> None:
        counts: Counter[_Key] = Counter()
        for message in messages:
            parts = []
            for part in message.parts:
                key = self._key(message, part)
                counts[key] += 1
                earlier = self.shown[key][counts[key] - 1] if counts[key] <= len(self.shown[key]) else None
                if earlier is None or is_new(part, self.last_shown[key]) or _are_different_calls(earlier, part):
                    if not (isinstance(part, Result) and self._answer(part)):
                        parts.append(part)
                elif isinstance(earlier, Call) and isinstance(part, Call):
                    earlier.arguments = earlier.arguments or part.arguments
                    set_result(earlier, part.result)
            if parts:
                self._show(Message(message.role, parts, message.name))

    def _key(self, message: Message, part: Part) -> _Key:
        if isinstance(part, Call):
            keys = _call_keys(part)
            return next((key for key in keys if self.shown[key]), keys[-1])
        content = part.content.strip() if isinstance(part.content, str) else part.content
        if isinstance(part, Text):
            return message.role, part.kind, part.label, comparable(content)
        return "result", part.call_id, comparable(content)

    def _answer(self, result: Result) -> bool:
        """Give a result whose call isn't in the same span to the call with its id."""
        calls = self.shown["call", result.call_id] if result.call_id else []
        if calls and isinstance(calls[-1], Call):
            set_result(calls[-1], result)
        return bool(calls)

    def _show(self, message: Message) -> None:
        for part in message.parts:
            keys = [self._key(message, part)]
            if isinstance(part, Call):
                keys = [*_call_keys(part), ("call", part.call_id)]
                for key in (*keys[:-1], ("name", part.name)):
                    self.unexecuted[key].append(part)
            for key in keys:
                self.shown[key].append(part)
                self.last_shown[key] = len(self.messages)
        if message.role == "assistant" and not isinstance(message.parts[-1], Call):
            self.last_reply = len(self.messages)
        self.messages.append(message)


def set_result(call: Call, result: Result | None) -> None:
    """Keep the first result that has content, and any failure that a later account of it reports."""
    earlier = call.result
    if result is None or earlier is None:
        call.result = earlier or result
    elif earlier.content is None or (_has_failed(result) and not _has_failed(earlier)):
        call.result = Result(result.content or earlier.content, failed=result.failed or earlier.failed)


def _has_failed(result: Result) -> bool:
    result.failed = result.failed or looks_failed(result.content)
    return result.failed


def _call_keys(call: Call) -> list[_Key]:
    by_arguments = ("arguments", call.name, comparable(call.arguments))
    return [("id", call.name, call.call_id), by_arguments] if call.call_id else [by_arguments]


def _are_different_calls(earlier: Part, part: Part) -> bool:
    if not isinstance(earlier, Call) or not isinstance(part, Call):
        return False
    return bool(earlier.call_id and part.call_id) and earlier.call_id != part.call_id
