"""Trim an oversized report so that the server accepts it."""

import base64
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ._json import dumps
from ._types import Json

MAX_BYTES = 10 * 1024 * 1024 - 4096
MAX_ATTEMPTS = 500
MAX_ATTACHMENTS = 100
MAX_MESSAGE_TEXT = 20_000
OPENING_MESSAGES = 2  # The system prompt and the request.
NOTICE_BYTES = 300
LEFT_OUT_NAME = "left-out.txt"

_START_TRIMMED = "[… the start was trimmed …]\n"
_PICTURE_TRIMMED = "[… a picture was trimmed …]"
_PICTURE = re.compile(
    r"(?:data:[\w.+/-]{0,80}(?:;[\w=.-]{1,80}){0,3};base64,|(?<![\w+/-]))"
    r"(?=iVBORw0KGg|[/_]9j[/_]|R0lGOD|UklGR|AAAA.GZ0eXBhdmlm|Qk.{6}AAAA)"  # PNG, JPEG, GIF, WebP, AVIF and BMP.
    r"[\w+/-]{60,}+(?:\r?\n[\w+/-]{60,}+)*+"  # Base64 may be wrapped in lines.
    r"(?:\r?\n[\w+/-]*+={0,2}\s*+\Z|={0,2})",
    re.ASCII,
)


@dataclass(frozen=True)
class LeftOut:
    """Stands for an attachment that can't be sent."""

    name: str
    reason: str

    def __str__(self) -> str:
        return f"left out {self.name[:300]}: {self.reason[:500].rstrip('.')}."


def shorten(text: str, limit: int) -> str:
    """Cut the middle out of a long text. The start and end of a traceback or log are the most informative parts."""
    if len(text) <= limit:
        return text
    text = _PICTURE.sub(_PICTURE_TRIMMED, text)  # Part of a picture is of no use.
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters trimmed …]\n{text[-half:]}"


def fit(report: Json, limit: int) -> tuple[Json, list[str]]:
    """Trim a report to `limit` bytes. Return it with a warning for each trimmed field. The brief is never trimmed."""
    report = dict(report)
    warnings = []
    if len(report.get("attempts", ())) > MAX_ATTEMPTS:
        report["attempts"] = report["attempts"][-MAX_ATTEMPTS:]
        warnings.append(f"attempts: trimmed to the latest {MAX_ATTEMPTS}.")
    attachments = report.pop("attachments", None)
    if attachments is None and len(dumps(report)) <= limit:
        return report, warnings
    notice = f"trimmed so that the report fits in {limit:,} bytes."
    transcript = report.pop("transcript", None)
    for name in sorted(
        report.keys() & {"attempts", "operation", "error", "result", "links"}, key=lambda n: -_size(report, n)
    ):
        if len(dumps(report)) > limit - 2 * NOTICE_BYTES and _size(report, name) > limit // 8:
            report[name] = _shrink(report[name], limit // 8)
            warnings.append(f"{name}: {notice}")
    if attachments is not None:
        room = limit - len(dumps(report)) - 2 * NOTICE_BYTES
        spare = room - len(dumps(transcript))
        # An agent can continue only from a whole transcript. Any other shares the room equally.
        max_bytes = spare if "resume_state" in report and spare > 0 else max(spare, room // 2)
        report["attachments"], notes = _fit_attachments(attachments, max_bytes, notice)
        warnings += [f"attachments: {note}" for note in notes]
    if transcript is not None:
        report["transcript"] = _fit_transcript(transcript, limit - len(dumps(report)) - NOTICE_BYTES)
        if report["transcript"] is not transcript:
            warnings.append(f"transcript: {notice}")
    return report, warnings


def _size(document: Json, name: str) -> int:
    return len(dumps(document[name]))


def _fit_attachments(attachments: Any, max_bytes: int, notice: str) -> tuple[Any, list[str]]:
    """Return the attachments that fit, and notes on the others. One more attachment tells the operator of those."""
    items = attachments if isinstance(attachments, list) else [attachments]
    left_out = [item for item in items if isinstance(item, LeftOut)]
    items = [item for item in items if not isinstance(item, LeftOut)]
    if len(items) + bool(left_out) > MAX_ATTACHMENTS:
        count = len(items) - MAX_ATTACHMENTS + 1
        left_out.append(LeftOut(f"the first {count:,} attachments", f"a report can have {MAX_ATTACHMENTS}"))
        items = items[count:]
    note_bytes = min(max_bytes // 16, 4000)
    notes = []
    if len(dumps(items)) > max_bytes - note_bytes:
        fitted = list(zip(items, _share(items, max_bytes - note_bytes), strict=True))
        left_out += [LeftOut(_name(item), "there is no room for it in the report") for item, new in fitted if not new]
        notes = [f"the start of {_name(item)} was {notice}" for item, new in fitted if new and new is not item]
        items = [new for _, new in fitted if new]
    elif not left_out:
        return attachments, []
    if left_out:
        text = "\n".join(f"The client {item}" for item in left_out)
        items.append(_keep_end({"name": LEFT_OUT_NAME, "text": text}, note_bytes))
    return [item for item in items if item], [*map(str, left_out), *notes]


def _name(item: Any) -> str:
    return str(item["name"]) if isinstance(item, dict) and "name" in item else "an attachment"


def _share(items: list[Any], max_bytes: int) -> list[Any]:
    """Return each item whole, cut or as None. Pictures and other binary files stay whole, and the latest come first."""
    sizes = [len(dumps(item)) + 1 for item in items]
    texts = {index: text for index, item in enumerate(items) if (text := _as_text(item))}
    reserved = min(sum(sizes[index] for index in texts), max_bytes // 8)
    fitted: list[Any] = [None] * len(items)
    for index in reversed(range(len(items))):
        if index not in texts and sizes[index] <= max_bytes - reserved:
            fitted[index] = items[index]
            max_bytes -= sizes[index]
    for done, index in enumerate(sorted(texts, key=sizes.__getitem__)):
        share = max_bytes // (len(texts) - done)
        fitted[index] = items[index] if sizes[index] <= share else _keep_end(texts[index], share - 1)
        max_bytes -= min(sizes[index], share)
    return fitted


def _as_text(item: Any) -> Json | None:
    """Return a text attachment. A log with a few bytes that aren't UTF-8 is one too."""
    match item:
        case {"text": str(text)} if not _PICTURE.fullmatch(text):
            return dict(item)
        case {"base64": str(encoded)} if not _PICTURE.match(encoded):
            with suppress(ValueError):
                if b"\0" not in (data := base64.b64decode(encoded, validate=True)):
                    others = {key: value for key, value in item.items() if key != "base64"}
                    return {**others, "text": data.decode(errors="replace")}
    return None


def _keep_end(item: Json, max_bytes: int) -> Json | None:
    """Cut a text's start, at a line break if one is near. A log's end is where its failure is."""
    text = item["text"]
    while (size := len(dumps(item))) > max_bytes:
        length = min(len(text) * max_bytes // size, len(text)) - 2 * len(_START_TRIMMED)
        if length <= 0:
            return None
        text = text[-length:]
        text = text[text.find("\n", 0, length // 2) + 1 :]
        item = {**item, "text": _START_TRIMMED + text}
    return item


def _fit_transcript(transcript: Any, max_bytes: int) -> Any:
    if len(dumps(transcript)) <= max_bytes:
        return transcript
    transcript = _drop_old_pictures(transcript, max_bytes)
    if len(dumps(transcript)) <= max_bytes:
        return transcript
    if isinstance(transcript, list):
        return _fit_messages(transcript, max_bytes)
    if isinstance(transcript, dict) and (lists := [key for key in transcript if isinstance(transcript[key], list)]):
        name = max(lists, key=lambda key: _size(transcript, key))
        rest = _shrink({**transcript, name: []}, max_bytes // 4)
        return {**rest, name: _fit_messages(transcript[name], max_bytes - len(dumps(rest)))}
    return _shrink(transcript, max_bytes)


def _drop_old_pictures(transcript: Any, max_bytes: int) -> Any:
    """Keep the latest pictures that fit beside the text, or in a fifth of the room if the text needs it all."""
    room = 0

    def keep_or_drop(picture: str) -> str:
        nonlocal room
        if (size := len(picture) + 2 * picture.count("\n")) > room:
            return _PICTURE_TRIMMED
        room -= size
        return picture

    def visit_backwards(value: Any) -> Any:
        if isinstance(value, list):
            return [visit_backwards(item) for item in reversed(value)][::-1]
        if isinstance(value, dict):
            return dict([(key, visit_backwards(value[key])) for key in reversed(value)][::-1])
        return _PICTURE.sub(lambda match: keep_or_drop(match[0]), value) if isinstance(value, str) else value

    room = max(max_bytes - len(dumps(visit_backwards(transcript))), max_bytes // 5)
    return visit_backwards(transcript)


def _fit_messages(messages: list[Any], max_bytes: int) -> list[Any]:
    """Shorten long texts, then drop the oldest messages after the opening ones until the rest fit."""
    messages = [_shrink(_truncate(message, MAX_MESSAGE_TEXT), max_bytes // 4) for message in messages]
    sizes = [len(dumps(message)) + 1 for message in messages]
    excess = sum(sizes) - max_bytes
    end = OPENING_MESSAGES
    while excess > 0 and end < len(messages):
        excess -= sizes[end]
        end += 1
    if end == OPENING_MESSAGES:
        return messages
    notice = {"role": "system", "content": f"[{end - OPENING_MESSAGES:,} messages trimmed here to fit the size limit]"}
    return [*messages[:OPENING_MESSAGES], notice, *messages[end:]]


def _shrink(document: Any, max_bytes: int) -> Any:
    """Truncate strings, lists and objects progressively until the document fits."""
    length = max_bytes // 2
    smaller = document
    while len(dumps(smaller)) > max_bytes and length > 16:
        smaller = _truncate(document, length, length // 4)
        length //= 4
    return smaller


def _truncate(document: Any, length: int, count: int | None = None) -> Any:
    """Shorten every string to `length`, except a picture.

    With `count`, also drop long pictures, and keep only a list's last `count` items, and an object's first `count` keys
    and its `status`.
    """
    if isinstance(document, str):
        return document if count is None and _PICTURE.fullmatch(document) else shorten(document, length)
    if isinstance(document, list):
        return [_truncate(item, length, count) for item in (document[-count:] if count else document)]
    if isinstance(document, dict):
        kept = [key for index, key in enumerate(document) if not count or index < count or key == "status"]
        return {key: _truncate(document[key], length, count) for key in kept}
    return document
