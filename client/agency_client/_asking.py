"""Questions and approvals as reports."""

from collections.abc import Mapping
from typing import Any

from ._attempt import CURRENT
from ._briefs import to_document
from ._json import encode
from ._types import Json


def question_report(question: str, brief: Any, fields: Mapping[str, Any]) -> tuple[Json, Json]:
    document, task = _task(brief, question)
    return document, {
        "allowed_actions": ["resolve", "abort"],
        **task,
        **fields,
        "kind": "question",
        "question": question,
    }


def approval_report(
    name: str, args: Any, question: str | None, brief: Any, fields: Mapping[str, Any]
) -> tuple[Json, Json]:
    document, task = _task(brief, f"Call {name}")
    call = {"name": name, "args": encode({} if args is None else args)}
    question = question or f"May the agent call {name}?"
    return {**document, "call": call}, {**task, **fields, "kind": "approval", "question": question}


def _task(brief: Any, otherwise: str) -> tuple[Json, Json]:
    """Without a brief of its own, what is asked inside `work` belongs to the running task."""
    if brief is not None:
        return to_document(brief), {}
    if attempt := CURRENT.get():
        return attempt.brief, {"task_id": attempt.task_id}
    return to_document(otherwise), {}
