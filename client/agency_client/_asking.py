"""Build the reports for questions and approvals, each as a brief and the remaining fields."""

from collections.abc import Mapping
from typing import Any

from ._attempt import CURRENT_ATTEMPT
from ._briefs import to_document
from ._json import encode
from ._types import Json


def question_report(question: str, brief: Any, fields: Mapping[str, Any]) -> tuple[Json, Json]:
    document, task_fields = _brief_and_task_fields(brief, question)
    return document, {
        "allowed_actions": ["resolve", "abort"],
        **task_fields,
        **fields,
        "kind": "question",
        "question": question,
    }


def approval_report(
    name: str, args: Any, question: str | None, brief: Any, fields: Mapping[str, Any]
) -> tuple[Json, Json]:
    document, task_fields = _brief_and_task_fields(brief, f"Call {name}")
    call = {"name": name, "args": encode({} if args is None else args)}
    question = question or f"May the agent call {name}?"
    return {**document, "call": call}, {**task_fields, **fields, "kind": "approval", "question": question}


def _brief_and_task_fields(brief: Any, default_task: str) -> tuple[Json, Json]:
    """Choose the report's brief. Inside `work`, the default is the running task's brief and id."""
    if brief is not None:
        return to_document(brief), {}
    if attempt := CURRENT_ATTEMPT.get():
        return attempt.brief, {"task_id": attempt.task_id}
    return to_document(default_task), {}
