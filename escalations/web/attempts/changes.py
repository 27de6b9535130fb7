"""What changed from one attempt to the next."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Any

from escalations.documents import codec
from escalations.documents.redaction import redact
from escalations.documents.text import one_line
from escalations.models import Attempt
from escalations.transcripts.text import clean

_MOST = 6
_WIDTH = 110
_ABSENT = object()


@dataclass(frozen=True, slots=True)
class Change:
    """`before` is empty for what was added, and `after` for what was removed."""

    path: str
    before: str
    after: str


def changes_between(earlier: Attempt, later: Attempt) -> tuple[list[Change], bool]:
    """The first few changes in what the agent was asked and what it did, and whether there are more."""
    before, after = _inputs(earlier), _inputs(later)
    if earlier.brief_id == later.brief_id or before["brief"] == after["brief"]:
        del before["brief"], after["brief"]
    found = list(islice(_compare(redact(before), redact(after), ""), _MOST + 1))
    return found[:_MOST], len(found) > _MOST


def _inputs(attempt: Attempt) -> dict[str, Any]:
    return {"brief": _without_bookkeeping(attempt.brief.content), "operation": attempt.operation}


def _without_bookkeeping(brief: dict[str, Any]) -> dict[str, Any]:
    """Triage writes these on every retry, so they are no news."""
    brief = {key: value for key, value in brief.items() if key != "retry_count"}
    context = brief.get("context")
    if isinstance(context, dict):
        context = {key: value for key, value in context.items() if key != "_previous_failure"}
        context = context["_original"] if context.keys() == {"_original"} else context
    return brief | {"context": context or {}}


def _compare(before: Any, after: Any, path: str) -> Iterator[Change]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from _compare(before.get(key, _ABSENT), after.get(key, _ABSENT), f"{path}.{key}" if path else key)
    elif path == "operation" and None in (before, after):
        return  # An agent seldom names the operation of a try that went well.
    elif (old := _spell(before)) != (new := _spell(after)):
        if isinstance(before, list) and isinstance(after, list):
            old, new = _list_difference(before, after) or (old, new)
        # Long values that begin alike are shown from where they part.
        shared = sum(1 for _ in takewhile(bool, map(str.__eq__, old, new)))
        start = shared - 20 if max(len(old), len(new)) > _WIDTH and shared > 40 else 0
        yield Change(_line(path, 0), _line(old, start), _line(new, start))


def _list_difference(before: list[Any], after: list[Any]) -> tuple[str, str] | None:
    old, new = dict.fromkeys(map(_spell, before)), dict.fromkeys(map(_spell, after))
    if old.keys() == new.keys():
        return None
    return ", ".join(item for item in old if item not in new), ", ".join(item for item in new if item not in old)


def _spell(value: Any) -> str:
    return "" if value is _ABSENT else codec.dumps(value)


def _line(text: str, start: int) -> str:
    return ("…" if start else "") + one_line(clean(text[start : start + 1000]), _WIDTH)
