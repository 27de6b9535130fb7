"""Trim an oversized report so that the server accepts it."""

from typing import Any

from ._json import dumps
from ._types import Json

MAX_BYTES = 10 * 1024 * 1024 - 4096
MAX_ATTEMPTS = 500
MAX_MESSAGE_TEXT = 20_000
OPENING_MESSAGES = 2  # The system prompt and the request.
NOTICE_BYTES = 300


def shorten(text: str, limit: int) -> str:
    """Cut the middle out of a long text. The start and end of a traceback or log are the most informative parts."""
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


def _fit_transcript(transcript: Any, max_bytes: int) -> Any:
    if len(dumps(transcript)) <= max_bytes:
        return transcript
    if isinstance(transcript, list):
        return _fit_messages(transcript, max_bytes)
    if isinstance(transcript, dict) and (lists := [key for key in transcript if isinstance(transcript[key], list)]):
        name = max(lists, key=lambda key: _size(transcript, key))
        rest = _shrink({**transcript, name: []}, max_bytes // 4)
        return {**rest, name: _fit_messages(transcript[name], max_bytes - len(dumps(rest)))}
    return _shrink(transcript, max_bytes)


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
    """Shorten every string to `length`.

    With `count`, also keep only a list's last `count` items, and an object's first `count` keys and its `status`.
    """
    if isinstance(document, str):
        return shorten(document, length)
    if isinstance(document, list):
        return [_truncate(item, length, count) for item in (document[-count:] if count else document)]
    if isinstance(document, dict):
        kept = [key for index, key in enumerate(document) if not count or index < count or key == "status"]
        return {key: _truncate(document[key], length, count) for key in kept}
    return document
