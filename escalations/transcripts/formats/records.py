"""Builds the messages and parts that logs hold besides the conversation."""

from typing import Any

from escalations.transcripts.failures import exit_code
from escalations.transcripts.types import Approval, ApprovalNote, Json, Message, Result, Text
from escalations.transcripts.values import as_object, first, without

_ERROR_FIELDS = ("error", "errors", "errored", "failed", "is_error", "isError", "hookErrors", "compact_error")
_STATE_FIELDS = ("status", "state", "outcome", "level")
_FAILED_STATES = ("error", "errored", "failed")
_APPROVAL_WORDS = {"requested": "Approval requested", "approved": "Approved", "denied": "Denied"}


def bookkeeping(content: Any, label: str) -> Message:
    return Message("system", [Text(content, "bookkeeping", label)])


def failure(error: Any, label: str) -> Message:
    return Message("system", [Text(error_content(error) or label, "error", label)])


def log_record(kind: str, fields: Json) -> Message:
    """Fold away a record that isn't part of the conversation, unless it reports an error."""
    return (failure if reports_error(kind, fields) else bookkeeping)(fields, label_for(kind))


def reports_error(kind: str, record: Json) -> bool:
    """Look at the record's type, its fields, and the fields of the objects directly inside it."""
    return kind.endswith(_FAILED_STATES) or any(
        _is_failed(fields) or exit_code(fields) for fields in (record, *record.values()) if isinstance(fields, dict)
    )


def tool_result(output: Any, fields: Json, call_id: str, name: str) -> Result:
    """Build a result from its output and the fields beside it, which may hold an error and flag a failure."""
    error = fields.get("error")
    if error and error is not True:
        output = {"error": error, "output": output} if output and output != error else error
    failed = bool(error or first(fields, "is_error", "isError")) or fields.get("status") in _FAILED_STATES
    return Result(output, call_id, name, failed)


def _is_failed(fields: Json) -> bool:
    return any(map(fields.get, _ERROR_FIELDS)) or any(fields.get(key) in _FAILED_STATES for key in _STATE_FIELDS)


def error_content(error: Any) -> Any:
    """Return an error's message if it has nothing else, otherwise all of it."""
    fields = without(as_object(error))
    return fields["message"] if fields.keys() == {"message"} else error


def approval_note(approval: Approval, reason: str, call_id: str = "") -> ApprovalNote:
    words = _APPROVAL_WORDS[approval]
    return ApprovalNote(f"{words}: {reason}" if reason else words, approval=approval, reason=reason, call_id=call_id)


def label_for(kind: str) -> str:
    """Return `Token count` for `token_count`."""
    return kind[:80].translate(str.maketrans("_-.", "   ")).capitalize()
