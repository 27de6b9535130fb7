"""Reads the part of a report that tells of one try."""

from typing import Any

from escalations.lib.json.codec import as_text
from escalations.lib.json.fields import Fields
from escalations.lib.redaction import redact
from escalations.triage.types import AttemptInput

ATTEMPT_FIELDS = ("result", "error", "operation", "evidence", "confidence", "cost_usd")
PHASES = ("api", "tool", "local", "shutdown")
EFFECTS = ("read", "write", "destructive")
_BILLION = 10**9


def parse_attempt(
    fields: Fields, brief: dict[str, Any], *, retry_budget: int = 3, retry_count: int = 0
) -> AttemptInput:
    result = fields.object("result")
    return AttemptInput(
        brief=brief,
        result=result.values if result else None,
        error=_read_error(fields.object("error", bare="message")),
        operation=_read_operation(fields.object("operation", bare="name")),
        evidence=_read_evidence(fields.object("evidence")),
        confidence=fields.number("confidence", 0, 1),
        cost_usd=fields.number("cost_usd", 0, _BILLION),
        retry_budget=retry_budget,
        retry_count=retry_count,
    )


def _read_error(error: Fields | None) -> dict[str, Any] | None:
    if error is None:
        return None
    status = error.number("status_code", -_BILLION, _BILLION)
    wait = error.number("retry_after_seconds", -_BILLION, _BILLION)
    # SDKs hand over a parsed body as the message, and Python a list of lines as the traceback.
    texts = {name: _as_lines(error.get(name)) for name in ("message", "type", "code", "traceback")}
    return _redacted(
        error,
        **texts,
        status_code=None if status is None else int(status),
        retry_after_seconds=None if wait is None else max(wait, 0),
        phase=error.word("phase", PHASES),
    )


def _as_lines(value: Any) -> str | None:
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        return "\n".join(line.removesuffix("\n") for line in value)
    return None if value is None else as_text(value)


def _read_operation(operation: Fields | None) -> dict[str, Any] | None:
    if operation is None:
        return None
    return _redacted(
        operation,
        name=operation.text("name"),
        effect=operation.word("effect", EFFECTS),
        idempotent=operation.boolean("idempotent"),
        has_alternative=operation.boolean("has_alternative"),
    )


def _read_evidence(evidence: Fields | None) -> dict[str, bool]:
    if evidence is None:
        return {}
    return {name: flag for name in ("tests", "artifacts", "review") if (flag := evidence.boolean(name)) is not None}


def _redacted(fields: Fields, **read: Any) -> dict[str, Any] | None:
    kept: dict[str, Any] = redact({key: value for key, value in (fields.values | read).items() if value is not None})
    return kept or None
