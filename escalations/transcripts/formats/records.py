"""Builds the messages and parts that logs hold besides the conversation."""

from typing import Any

from escalations.transcripts.types import Approval, ApprovalNote, Message, Text
from escalations.transcripts.values import as_object, without

_APPROVAL_WORDS = {"requested": "Approval requested", "approved": "Approved", "denied": "Denied"}


def bookkeeping(content: Any, label: str) -> Message:
    return Message("system", [Text(content, "bookkeeping", label)])


def failure(error: Any, label: str) -> Message:
    return Message("system", [Text(error_content(error) or label, "error", label)])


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
