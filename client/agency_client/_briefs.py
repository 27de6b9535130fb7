"""A brief as the caller holds it, and as the server does."""

import re
from collections.abc import Mapping
from typing import Any

from ._json import digest, encode, restore
from ._types import Json

TASK_ID = re.compile(r"[^\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]{1,200}")


def to_document(brief: Any) -> Json:
    document = {"task": brief} if isinstance(brief, str) else encode(brief)
    if not isinstance(document, dict):
        raise TypeError(f"A brief is a dict, a dataclass, a pydantic model or a string, not {type(brief).__name__}.")
    if not (document.get("task") or document.get("goal")):
        raise ValueError(f"A brief needs a `task` (or a `goal`) that says what to do. This one has {list(document)}.")
    return document


def from_document(document: Json | None, like: Any) -> Any:
    """The server's brief as the kind of thing that the caller gave."""
    if document is None:
        return None
    if isinstance(like, str):
        return document.get("task") or document.get("goal")
    if not isinstance(getattr(like, "context", None), Mapping | None):
        document = {**document, "context": _own_context(document)}  # A field typed as text must stay text.
    return restore(document, like)


def with_context(document: Json, additions: Json) -> Json:
    if not additions:
        return document
    context = document.get("context")
    if not isinstance(context, dict):
        context = {} if context is None else {"_original": context}
    return {**document, "context": {**context, **additions}}


def given_task_id(document: Json, fields: Mapping[str, Any]) -> str | None:
    for given in (fields.get("task_id"), document.get("brief_id")):
        if given not in (None, ""):
            if not TASK_ID.fullmatch(task_id := str(encode(given))):
                raise ValueError(f"A task's id has at most 200 printable characters, unlike {task_id[:300]!r}.")
            return task_id
    return None


def derived_task_id(document: Json, *more: Any) -> str:
    """An id for a brief that has none: the same after a retry and after a restart."""
    essence = {**document, "retry_count": None, "context": _own_context(document) or None}
    return f"task-{digest(essence, *more)[:16]}"


def _own_context(document: Json) -> Any:
    """The context without what triage adds to it."""
    context = document.get("context")
    if not isinstance(context, dict):
        return context
    return context.get("_original", {key: value for key, value in context.items() if key != "_previous_failure"})
