"""Walks each trace in the order that it ran, and adds what every span says to the conversation."""

from dataclasses import dataclass

from escalations.transcripts.formats.records import bookkeeping, failure
from escalations.transcripts.spans import conventions
from escalations.transcripts.spans.decoding import Span, decode
from escalations.transcripts.spans.history import History, set_result
from escalations.transcripts.types import Call, Json, Message, Result
from escalations.transcripts.values import get_str, without


@dataclass(slots=True)
class _Visit:
    span: Span
    parent: "_Visit | None"
    start: int = -1
    """How many messages there were when the span began."""
    order: int = 0
    is_model_call: bool = False
    has_content: bool = False
    output_added: bool = False
    call: Call | None = None
    result: Result | None = None


def parse_spans(records: list[Json]) -> list[Message]:
    spans = sorted(decode(records), key=lambda span: span.start)
    by_key = {span.key: span for span in spans if span.key[1]}
    roots: list[Span] = []
    for span in spans:
        parent = by_key.get((span.key[0], span.parent_id))
        (parent.children if parent else roots).append(span)
    replay = _Replay()
    for span in (*roots, *spans):  # Spans that are their own ancestors have no root.
        replay.walk(span)
    return replay.history.messages


class _Replay:
    def __init__(self) -> None:
        self.history = History()
        self.visited: set[Span] = set()
        self.errors: dict[str, int] = {}
        """For each error's cause, the order of the latest span that reported it."""

    def walk(self, root: Span) -> None:
        stack = [_Visit(root, None)]
        while stack:
            visit = stack.pop()
            if visit.start >= 0:
                self._leave(visit)
            elif visit.span not in self.visited:
                self.visited.add(visit.span)
                self._enter(visit)
                stack += [visit, *(_Visit(child, visit) for child in reversed(visit.span.children))]

    def _enter(self, visit: _Visit) -> None:
        span, parent = visit.span, visit.parent
        visit.start = len(self.history.messages)
        visit.order = len(self.visited)
        if call := conventions.read_tool_call(span):
            if parent and parent.is_model_call:  # Some frameworks run a tool inside the span that asked for it.
                self._add_output(parent)
            is_same_call = parent and parent.call and parent.call.name == call.name
            visit.call = parent.call if parent and is_same_call else self.history.add_execution(call)
            visit.result = call.result
            return
        visit.is_model_call = conventions.is_model_call(span)
        is_request = visit.is_model_call or parent is None
        messages = conventions.read_input(span, is_outermost=is_request)
        visit.has_content = bool(messages)
        self.history.add_input(messages, is_request=is_request)

    def _add_output(self, visit: _Visit) -> None:
        if not visit.output_added:
            visit.output_added = True
            messages = conventions.read_output(visit.span, is_outermost=visit.is_model_call or visit.parent is None)
            visit.has_content |= bool(messages)
            self.history.add_output(messages, visit.start, is_reply=visit.is_model_call)

    def _leave(self, visit: _Visit) -> None:
        span = visit.span
        error = conventions.read_error(span)
        cause = conventions.read_cause(span)
        # An exception is recorded again by each span that it passes through.
        is_passed_on = self.errors.get(cause, 0) > visit.order
        if error:
            self.errors[cause] = visit.order
        if visit.call:
            set_result(visit.call, visit.result)
            return
        self._add_output(visit)
        name = span.name or get_str(span.attributes, "gen_ai.operation.name") or "Span"
        if error and not is_passed_on:
            self.history.messages.append(failure(error, name))
        elif error or not visit.has_content:
            events = [{"name": event.name, **event.fields} for event in span.events]
            details = without({**span.attributes, "error": error, "events": events})
            self.history.messages.append(bookkeeping(details, name))
