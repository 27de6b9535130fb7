"""One row of a conversation: a text, a call with its result, or a run of bookkeeping entries."""

import re
import shlex
from dataclasses import dataclass
from html import escape
from typing import Any

from django.urls import reverse
from django.utils.safestring import mark_safe

from escalations.desk.conversation import content
from escalations.desk.conversation.media import is_encoded, take_pictures, without_base64
from escalations.lib.text import one_line
from escalations.models import Transcript
from escalations.rendering.links import link_host, render_link
from escalations.rendering.logs import is_log
from escalations.rendering.pictures import pictures_html
from escalations.transcripts import Call, Message, Part, Result, Text
from escalations.transcripts.text import as_json, clean, format_value, outline
from escalations.transcripts.values import maybe_json

_LISTED_ENTRIES = 8
_NEXT_ARGUMENT = re.compile(r"\n(?=\S)")
_ROW_BYTES = 700  # A row's own markup.
_ENTRY_BYTES = 130
_MARK_BYTES = 80  # A mark of Markdown takes about as long to render as this much other HTML.


@dataclass(slots=True)
class Row:
    position: int
    message: Message
    part: Part
    kind: str
    speaker: str
    title: str
    failed: bool
    preview: str = ""
    body: str = ""
    answer: str | None = None
    pictures: str = ""
    state: str = ""
    reason: str = ""
    marks: int = 0
    is_open: bool = False
    begins: bool = True
    """Whether the row before has another speaker."""

    @property
    def size(self) -> int:
        html = [self.body, self.answer or "", self.pictures]
        text = escape(self.speaker + self.title + self.preview + self.reason)
        return _ROW_BYTES + max(len("".join([*html, text]).encode()), self.marks * _MARK_BYTES)


@dataclass(frozen=True, slots=True)
class Bookkeeping:
    position: int
    count: int
    entries: list[tuple[int, str, str]]
    """The position, label and preview of the first entries."""
    kind = "bookkeeping"

    @property
    def labels(self) -> str:
        return one_line(", ".join(dict.fromkeys(label for _, label, _ in self.entries)), 100)

    @property
    def unlisted(self) -> int:
        return self.count - len(self.entries)

    @property
    def first_unlisted(self) -> int:
        return self.position + len(self.entries)

    @property
    def size(self) -> int:
        text = self.labels + "".join(label + preview for _, label, preview in self.entries)
        return _ROW_BYTES + _ENTRY_BYTES * len(self.entries) + len(escape(text).encode())


def build_row(transcript: Transcript, message: Message, part: Part, position: int) -> Row:
    row = Row(
        position=position,
        message=message,
        part=part,
        kind=part.kind if isinstance(part, Text) else "call" if isinstance(part, Call) else "result",
        speaker=_speaker(message),
        title=short_line(part.label if isinstance(part, Text) else part.name, 120),
        failed=has_failed(part),
    )
    address = [transcript.pk, position]
    url = reverse("transcript-lines", args=address)
    value, pictures = take_pictures(part.arguments if isinstance(part, Call) else part.content)
    if isinstance(part, Call):
        value = _join_commands(value)
    text = without_base64(_format(part, value))
    row.preview = one_line(text, 140)
    if isinstance(part, Call):
        row.preview = _preview_arguments(value, text)
        row.body = content.arguments_html(part.name, value, text, reverse("transcript-arguments", args=address))
        row.state = call_state(part)
        row.reason = short_line(part.approval_reason, 500)
        if part.result:
            value, more = take_pictures(part.result.content)
            row.answer = content.message_html(value, without_base64(format_value(value)), url, mono=True)
            pictures += more
    elif isinstance(part, Result):
        row.body = content.message_html(value, text, url, mono=True)
    elif part.kind == "attachment" and (pictures or link_host(text) or is_encoded(part.content)):
        row.kind = "media"
        row.body = render_link("Open", text) if link_host(text) else ""
    elif part.kind == "json":
        row.body = content.plain_html(text, url, mono=True)
    elif message.role == "assistant" and part.kind != "error":
        row.body = content.assistant_html(value, text, url)
        row.marks = content.count_marks(text)
    else:
        row.body = content.message_html(value, text, url, mono=message.role == "tool")
    row.pictures = mark_safe(pictures_html(pictures, transcript, row.title))
    # Of a call that fails repeatedly, only the last is expanded.
    is_repeated_later = isinstance(part, Call) and part.occurrence < part.occurrences
    row.is_open = row.state == "pending" or (row.failed and not is_repeated_later)
    return row


def build_bookkeeping(parts: list[Part], position: int) -> Bookkeeping:
    entries = [
        (number, short_line(part.label, 60) or "Entry", one_line(_NEXT_ARGUMENT.sub(" · ", _start(part)[:1000]), 100))
        for number, part in enumerate(parts[:_LISTED_ENTRIES], position)
        if isinstance(part, Text)
    ]
    return Bookkeeping(position, len(parts), entries)


def body_text(part: Part) -> str:
    """Return a part's own text, which for a call is its arguments."""
    return _format(part, take_pictures(part.arguments if isinstance(part, Call) else part.content)[0])


def result_text(result: Result) -> str:
    """Like `body_text`, but a field such as `stdout` isn't indented, so that its lines read as they do in a log."""
    fields = maybe_json(take_pictures(result.content)[0])
    if not isinstance(fields, dict) or not any(isinstance(item, str) and is_log(item) for item in fields.values()):
        return body_text(result)
    return "\n".join(
        clean(f"{key}:\n{item}") if isinstance(item, str) and is_log(item) else outline({key: item})
        for key, item in fields.items()
    )


def full_text(part: Part) -> str:
    if isinstance(part, Text) and part.kind in ("attachment", "bookkeeping"):
        return f"{clean(part.label)}\n{body_text(part)}".strip()
    if not isinstance(part, Call):
        return body_text(part)
    answer = body_text(part.result) if part.result else "(no answer)"
    return f"{clean(part.name)}\n{body_text(part)}\n\n--- result ---\n{answer}"


def is_bookkeeping(part: Part) -> bool:
    return isinstance(part, Text) and part.kind == "bookkeeping"


def has_failed(part: Part) -> bool:
    if isinstance(part, Call):
        return part.approval != "denied" and part.result is not None and part.result.failed
    return part.failed if isinstance(part, Result) else part.kind == "error"


def call_state(call: Call) -> str:
    if call.approval == "denied":
        return "denied"
    if call.result is not None:
        return "answered"
    return "pending" if call.approval == "requested" else "unanswered"


def short_line(text: str, length: int) -> str:
    return one_line(clean(text[:1000]), length)


def _format(part: Part, value: Any) -> str:
    return as_json(value) if isinstance(part, Text) and part.kind == "json" else format_value(value)


def _join_commands(arguments: Any) -> Any:
    """Show `["git", "status"]` as the command line that it stands for, unless that needs escapes."""
    fields = maybe_json(arguments)
    if not isinstance(fields, dict):
        return arguments
    commands = {
        key: words for key in ("command", "cmd", "argv") if isinstance(words := fields.get(key), list) and words
    }
    return fields | {
        key: shlex.join(words)
        for key, words in commands.items()
        if all(isinstance(word, str) and "'" not in word and "\n" not in word for word in words)
    }


def _start(part: Part) -> str:
    return without_base64(body_text(part)[:5000])


def _preview_arguments(arguments: Any, text: str) -> str:
    arguments = maybe_json(arguments)
    if isinstance(arguments, dict) and len(arguments) == 1 and isinstance(value := next(iter(arguments.values())), str):
        return short_line(without_base64(value), 140)
    return one_line(_NEXT_ARGUMENT.sub(" · ", text[:1000]), 140)


def _speaker(message: Message) -> str:
    name = short_line(message.name, 60)
    if message.role == "other":
        return name or "Message"
    role = message.role.capitalize()
    return f"{role} · {name}" if name and name.lower() != message.role else role
