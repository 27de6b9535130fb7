"""Work from failed attempts that an operator may carry into the new brief."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from escalations.lib.json.codec import as_text, canonical
from escalations.lib.redaction import redact
from escalations.lib.text import one_line, storable
from escalations.models import Attempt
from escalations.transcripts.values import as_list, as_object
from escalations.triage.results import SALVAGEABLE

_MAX_LISTED = 12


@dataclass(frozen=True, slots=True)
class Piece:
    key: str
    items: list[Any]
    label: str


def find_pieces(attempts: Iterable[Attempt]) -> dict[str, Piece]:
    """Return the distinct pieces, under names that don't change as more attempts arrive."""
    distinct: dict[str, tuple[str, Piece]] = {}
    for attempt in attempts:
        for name, piece in _pieces(attempt):
            distinct.setdefault(canonical([piece.key, piece.items]), (name, piece))
    return dict(distinct.values())


def add_to_brief(brief: dict[str, Any], pieces: list[Piece]) -> dict[str, Any]:
    """Return a copy of the brief with the pieces in `context._salvaged`."""
    if not pieces:
        return brief
    context = brief.get("context", {})
    if not isinstance(context, dict):
        context = {"_original": context}
    salvaged = dict(as_object(context.get("_salvaged")))
    for piece in pieces:
        kept = salvaged.get(piece.key, [])
        kept = kept if isinstance(kept, list) else [kept]
        known = set(map(canonical, kept))
        salvaged[piece.key] = kept + [item for item in piece.items if canonical(item) not in known]
    return brief | {"context": context | {"_salvaged": salvaged}}


def _pieces(attempt: Attempt) -> Iterator[tuple[str, Piece]]:
    for key in SALVAGEABLE:
        items = as_list(attempt.result.get(key) or [])
        groups = [[item] for item in items] if len(items) <= _MAX_LISTED else [items]
        for index, group in enumerate(groups):
            text = one_line(as_text(redact(group[0])), 120) if len(group) == 1 else f"all {len(group):,}"
            label = storable(f"{key.capitalize()}: {text} (attempt {attempt.number})")
            yield f"{attempt.number}-{key}-{index}", Piece(key, group, label)
