"""Pairs each tool result and approval with its call, and counts repeated calls."""

from collections import Counter, defaultdict, deque

from escalations.transcripts.failures import looks_denied, looks_failed
from escalations.transcripts.types import ApprovalNote, Call, Message, Part, Result
from escalations.transcripts.values import comparable, is_same


class _PendingCalls:
    """The calls that have no result yet.

    Ids get reused, so the latest turn is searched first. A result without an id matches only that turn.
    """

    def __init__(self) -> None:
        self.by_id: dict[str, Call] = {}
        self.by_approval_id: dict[str, str] = {}
        self.turn: list[Call] = []
        self.turn_is_over = False
        self.index: defaultdict[tuple[str, str], deque[Call]] = defaultdict(deque)

    def absorb(self, part: Part) -> bool:
        """Move a part into the earlier call that it belongs to, if there is one."""
        if isinstance(part, Call):
            if part.result:
                _set_result(part, part.result)
            if part.call_id in self.by_id and self._resume(part):
                return True
            if part.result is None:
                self._add(part)
            elif part.call_id:
                self.by_id[part.call_id] = part
        elif isinstance(part, Result):
            if call := self._match(part):
                _set_result(call, part)
                return True
            part.failed = part.failed or looks_failed(part.content)
        elif isinstance(part, ApprovalNote):
            return self._apply(part)
        return False

    def _resume(self, call: Call) -> bool:
        """A call that needs approval may be listed twice: when it is requested, and when it runs."""
        earlier = self.by_id[call.call_id]
        if earlier.result or not call.call_id or not (call.approval or earlier.approval):
            return False
        if earlier.approval == "denied" or earlier.name != call.name:
            return False
        if call.approval != "approved" and not is_same(earlier.arguments, call.arguments):
            return False
        earlier.arguments = call.arguments
        earlier.approval = call.approval or earlier.approval
        earlier.approval_reason = call.approval_reason or earlier.approval_reason
        if call.result:
            _set_result(earlier, call.result)
        return True

    def _apply(self, note: ApprovalNote) -> bool:
        """A second, different reason stays as text."""
        call_id = note.call_id or self.by_approval_id.get(note.approval_id) or note.approval_id
        if not call_id or (call := self.by_id.get(call_id)) is None:
            return False
        if note.approval_id:
            self.by_approval_id[note.approval_id] = call_id
        if note.reason and (call.approval in ("", "requested") or not call.approval_reason):
            call.approval_reason = note.reason
        if note.approval != "requested" or not call.result:
            call.approval = note.approval
        if note.approval == "denied" and call.result:
            call.result.failed = False
        return note.reason in ("", call.approval_reason)

    def _add(self, call: Call) -> None:
        if self.turn_is_over:
            self.turn = []
            self.turn_is_over = False
            self.index.clear()
        self.by_id[call.call_id] = call
        self.turn.append(call)

    def _match(self, result: Result) -> Call | None:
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


def _set_result(call: Call, result: Result) -> None:
    call.result = result
    if looks_denied(result.content):
        call.approval = "denied"
    elif call.approval == "requested":
        call.approval = ""  # It no longer waits, but the transcript doesn't give the decision.
    result.failed = call.approval != "denied" and (result.failed or looks_failed(result.content))


def pair_results(messages: list[Message]) -> list[Message]:
    """Move results and approvals into their calls, and drop the messages that this leaves empty."""
    pending = _PendingCalls()
    for message in messages:
        if message.role == "user":
            pending.turn_is_over = True
            if all(isinstance(part, Result) for part in message.parts):
                message.role = "tool"
        message.parts = [part for part in message.parts if not pending.absorb(part)]
    return [message for message in messages if message.parts]


def count_repeats(messages: list[Message]) -> None:
    calls = [
        (part, (part.name, comparable(part.arguments)))
        for message in messages
        for part in message.parts
        if isinstance(part, Call)
    ]
    seen: Counter[tuple[str, str]] = Counter()
    for call, signature in calls:
        seen[signature] += 1
        call.occurrence = seen[signature]
    for call, signature in calls:
        call.occurrences = seen[signature]
