"""Paginate a transcript by parts, not by messages, because one message can hold thousands of parts."""

import re
from dataclasses import dataclass
from typing import Any

from django.template.defaultfilters import pluralize

from escalations.lib.text import one_line
from escalations.transcripts import Call, Message, Part, Result, Text, parse_transcript
from escalations.transcripts.excerpts import Excerpt, excerpt
from escalations.transcripts.text import as_json, clean, format_value
from escalations.transcripts.values import maybe_json

CASE_PAGE_SIZE = 14
PAGE_SIZE = 40
_EXCERPT_BYTES = 4000
_NEXT_ARGUMENT = re.compile(r"\n(?=\S)")


@dataclass(frozen=True, slots=True)
class Row:
    position: int
    message: Message
    part: Part
    kind: str
    speaker: str  # Empty if the same as in the previous row.
    title: str
    preview: str
    body: Excerpt
    answer: Excerpt | None
    failed: bool
    is_open: bool


@dataclass(frozen=True, slots=True)
class Page:
    rows: list[Row]
    earlier: int
    later: int

    @property
    def next_end(self) -> int:
        return self.earlier + len(self.rows) + PAGE_SIZE


@dataclass(frozen=True, slots=True)
class Mark:
    """A badge that links to the first error, repeated call or unanswered call."""

    label: str
    tone: str
    position: int

    @property
    def page_end(self) -> int:
        return max(PAGE_SIZE, self.position + PAGE_SIZE // 2)


class Conversation:
    def __init__(self, document: Any) -> None:
        transcript = parse_transcript(document)
        self.length = transcript.length
        self.parts = [(message, part) for message in transcript.messages for part in message.parts]

    def page(self, size: int, end: int | None = None) -> Page:
        """Return the `size` parts up to position `end`, counted from 1."""
        end = len(self.parts) if end is None else min(end, len(self.parts))
        start = max(0, end - size)
        rows = [self._row(index, start) for index in range(start, end)]
        return Page(rows, start, len(self.parts) - end)

    def marks(self) -> list[Mark]:
        parts = [(position, part) for position, (_, part) in enumerate(self.parts, 1)]
        calls = [(position, part) for position, part in parts if isinstance(part, Call)]
        marks = []
        if errors := [position for position, part in parts if _failed(part)]:
            marks.append(Mark(_count(len(errors), "error"), "danger", errors[0]))
        position, call = max(calls, key=lambda pair: pair[1].occurrences, default=(0, None))
        if call and call.occurrences > 1:
            marks.append(Mark(f"Same {_line(call.name, 40)} call ×{call.occurrences:,}", "warning", position))
        if unanswered := [position for position, call in calls if call.result is None]:
            marks.append(Mark(_count(len(unanswered), "unanswered call"), "warning", unanswered[0]))
        return marks

    def full_text(self, position: int) -> str:
        part = self.parts[position - 1][1]
        if not isinstance(part, Call):
            return _body(part)
        answer = format_value(part.result.content) if part.result else "(no answer)"
        return f"{clean(part.name)}\n{_body(part)}\n\n--- result ---\n{answer}"

    def _row(self, index: int, start: int) -> Row:
        message, part = self.parts[index]
        speaker = _speaker(message)
        same_speaker = index > start and _speaker(self.parts[index - 1][0]) == speaker
        body = _body(part)
        result = part.result if isinstance(part, Call) else None
        failed = _failed(part)
        # Of a call that fails repeatedly, only the last is expanded.
        is_repeated_later = isinstance(part, Call) and part.occurrence < part.occurrences
        return Row(
            position=index + 1,
            message=message,
            part=part,
            kind=part.kind if isinstance(part, Text) else "call" if isinstance(part, Call) else "result",
            speaker="" if same_speaker else speaker,
            title=_line(part.label if isinstance(part, Text) else part.name, 120),
            preview=_preview(part, body),
            body=excerpt(body, _EXCERPT_BYTES),
            answer=excerpt(format_value(result.content), _EXCERPT_BYTES) if result else None,
            failed=failed,
            is_open=index == len(self.parts) - 1 or (failed and not is_repeated_later),
        )


def _body(part: Part) -> str:
    if isinstance(part, Call):
        return format_value(part.arguments)
    if isinstance(part, Text) and part.kind == "json":
        return as_json(part.content)
    return format_value(part.content)


def _preview(part: Part, body: str) -> str:
    if not isinstance(part, Call):
        return one_line(body, 140)
    arguments = maybe_json(part.arguments)
    if isinstance(arguments, dict) and len(arguments) == 1 and isinstance(value := next(iter(arguments.values())), str):
        return _line(value, 140)
    return one_line(_NEXT_ARGUMENT.sub(" · ", body[:1000]), 140)


def _failed(part: Part) -> bool:
    if isinstance(part, Call):
        return part.result is not None and part.result.failed
    return part.failed if isinstance(part, Result) else part.kind == "error"


def _speaker(message: Message) -> str:
    name = _line(message.name, 60)
    if message.role == "other":
        return name or "Message"
    role = message.role.capitalize()
    return f"{role} · {name}" if name and name.lower() != message.role else role


def _line(text: str, length: int) -> str:
    return one_line(clean(text[:1000]), length)


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{pluralize(count)}"
