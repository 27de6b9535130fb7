"""Work from failed attempts that an operator may carry into the new brief."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from escalations.lib.json.codec import as_text, canonical
from escalations.lib.redaction import redact
from escalations.lib.text import one_line, storable
from escalations.models import Attempt
from escalations.triage.results import SALVAGEABLE

_MAX_LISTED = 12


@dataclass(frozen=True, slots=True)
class Piece:
    key: str
    items: list[Any]
    label: str


def pieces_of(attempts: Iterable[Attempt]) -> dict[str, Piece]:
    """Each distinct piece, by a name that stays the same while more attempts arrive."""
    named = {}
    seen = set()
    for attempt in attempts:
        for name, piece in _pieces(attempt):
            if (identity := canonical([piece.key, piece.items])) not in seen:
                seen.add(identity)
                named[name] = piece
    return named


def carry(brief: dict[str, Any], pieces: list[Piece]) -> dict[str, Any]:
    """A copy of the brief with the pieces in `context._salvaged`."""
    if not pieces:
        return brief
    context = brief.get("context", {})
    if not isinstance(context, dict):
        context = {"_original": context}
    before = context.get("_salvaged")
    salvaged = dict(before) if isinstance(before, dict) else {}
    for piece in pieces:
        kept = _as_list(salvaged.get(piece.key, []))
        known = set(map(canonical, kept))
        salvaged[piece.key] = kept + [item for item in piece.items if canonical(item) not in known]
    return brief | {"context": context | {"_salvaged": salvaged}}


def _pieces(attempt: Attempt) -> Iterator[tuple[str, Piece]]:
    for key in SALVAGEABLE:
        items = _as_list(attempt.result.get(key) or [])
        groups = [[item] for item in items] if len(items) <= _MAX_LISTED else [items]
        for index, group in enumerate(groups):
            words = one_line(as_text(redact(group[0])), 120) if len(group) == 1 else f"all {len(group):,}"
            label = storable(f"{key.capitalize()}: {words} (attempt {attempt.number})")
            yield f"{attempt.number}-{key}-{index}", Piece(key, group, label)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
