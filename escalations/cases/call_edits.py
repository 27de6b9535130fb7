"""How an approved call differs from the one that the agent asked for, and that the approval's summary describes."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from django.db.models import prefetch_related_objects

from escalations.cases.briefs import get_call
from escalations.lib.invisible import mark
from escalations.lib.json import codec, diff
from escalations.lib.redaction import CommandView
from escalations.lib.text import clip
from escalations.models import Escalation

_MAX_EDITS = 3
_MAX_CALL_LENGTH = 20_000  # Masking a page of longer calls would be slow.
_WIDTH = 60


@dataclass(frozen=True, slots=True)
class CallEdits:
    first: list[tuple[str, str, str]]
    """An argument's path, its old value (empty if added) and its new value (empty if removed)."""
    has_more: bool


def prefetch_calls(escalations: Iterable[Escalation]) -> None:
    """Load the briefs that this module will compare for a list."""
    prefetch_related_objects([each for each in escalations if each.call_edited], "brief", "decision__brief")


def call_edits(escalation: Escalation) -> CallEdits | None:
    """The first few edits, masked and short enough for a row of a list."""
    if not escalation.call_edited:
        return None
    calls = _calls(escalation)
    if len(codec.dumps(calls)) > _MAX_CALL_LENGTH:
        return None
    asked, approved = (CommandView(call).shown.get("args", diff.ABSENT) for call in calls)
    edits = [
        (_short(path or "args"), _value(old), _value(new))
        for path, old, new in islice(diff.differences(asked, approved), _MAX_EDITS + 1)
    ]
    return CallEdits(edits[:_MAX_EDITS], len(edits) > _MAX_EDITS) if edits else None


def _calls(approval: Escalation) -> list[dict[str, Any]]:
    return [get_call(brief.content) or {} for brief in (approval.brief, approval.decision.brief or approval.brief)]


def _value(value: Any) -> str:
    return "" if value is diff.ABSENT else _short(codec.dumps(value))


def _short(text: str) -> str:
    return mark(clip(text, _WIDTH), one_line=True)
