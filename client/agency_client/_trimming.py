"""Make a report fit, rather than lose it."""

from typing import Any

from ._json import dumps
from ._types import Json

MAX_BYTES = 10 * 1024 * 1024 - 4096
MAX_ATTEMPTS = 500
MAX_MESSAGE_TEXT = 20_000
OPENING_MESSAGES = 2  # The system prompt and the request.
NOTICE_BYTES = 300


def shorten(text: str, limit: int) -> str:
    """Keep both ends: a traceback or a log says most there."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters trimmed …]\n{text[-half:]}"


def fit(report: Json, limit: int) -> tuple[Json, list[str]]:
    """The report within `limit` bytes, and a warning for each field that was trimmed. The brief never is."""
    report, warnings = dict(report), []
    if len(report.get("attempts", ())) > MAX_ATTEMPTS:
        report["attempts"] = report["attempts"][-MAX_ATTEMPTS:]
        warnings.append(f"attempts: trimmed to the latest {MAX_ATTEMPTS}.")
    if len(dumps(report)) <= limit:
        return report, warnings
    notice = f"trimmed so that the report fits in {limit:,} bytes."
    transcript = report.pop("transcript", None)
    for name in sorted(report.keys() & {"attempts", "operation", "error", "result"}, key=lambda n: -_size(report, n)):
        if len(dumps(report)) > limit - 2 * NOTICE_BYTES and _size(report, name) > limit // 8:
            report[name] = _shrink(report[name], limit // 8)
            warnings.append(f"{name}: {notice}")
    if transcript is not None:
        report["transcript"] = _fit_transcript(transcript, limit - len(dumps(report)) - NOTICE_BYTES)
        if report["transcript"] is not transcript:
            warnings.append(f"transcript: {notice}")
    return report, warnings


def _size(document: Json, name: str) -> int:
    return len(dumps(document[name]))


def _fit_transcript(transcript: Any, room: int) -> Any:
    if len(dumps(transcript)) <= room:
        return transcript
    if isinstance(transcript, list):
        return _fit_messages(transcript, room)
    if isinstance(transcript, dict) and (lists := [key for key in transcript if isinstance(transcript[key], list)]):
        name = max(lists, key=lambda key: _size(transcript, key))
        rest = _shrink({**transcript, name: []}, room // 4)
        return {**rest, name: _fit_messages(transcript[name], room - len(dumps(rest)))}
    return _shrink(transcript, room)


def _fit_messages(messages: list[Any], room: int) -> list[Any]:
    """Long texts lose their middle; then the oldest messages go, but for the opening ones."""
    messages = [_shrink(_cut(message, MAX_MESSAGE_TEXT), room // 4) for message in messages]
    sizes = [len(dumps(message)) + 1 for message in messages]
    excess, end = sum(sizes) - room, OPENING_MESSAGES
    while excess > 0 and end < len(messages):
        excess -= sizes[end]
        end += 1
    if end == OPENING_MESSAGES:
        return messages
    notice = {"role": "system", "content": f"[{end - OPENING_MESSAGES:,} messages trimmed here to fit the size limit]"}
    return [*messages[:OPENING_MESSAGES], notice, *messages[end:]]


def _shrink(document: Any, room: int) -> Any:
    """Cut texts, lists and objects ever shorter until the document fits."""
    length, smaller = room // 2, document
    while len(dumps(smaller)) > room and length > 16:
        smaller = _cut(document, length, length // 4)
        length //= 4
    return smaller


def _cut(document: Any, length: int, count: int | None = None) -> Any:
    if isinstance(document, str):
        return shorten(document, length)
    if isinstance(document, list):
        return [_cut(item, length, count) for item in (document[-count:] if count else document)]
    if isinstance(document, dict):
        kept = [key for index, key in enumerate(document) if not count or index < count or key == "status"]
        return {key: _cut(document[key], length, count) for key in kept}
    return document
