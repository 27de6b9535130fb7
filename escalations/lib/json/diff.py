"""Compare two JSON documents, for display."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from os.path import commonprefix
from typing import Any

from escalations.lib.json.codec import canonical, dumps
from escalations.lib.text import clip, storable

ABSENT = object()
_MAX_TEXT = 1_500
_CONTEXT = 200
_MAX_MATCHED = 300  # Matching is quadratic.
_WORD = re.compile(r"\w+|\s+|.", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Piece:
    text: str
    changed: bool = False


@dataclass(frozen=True, slots=True)
class Change:
    """An added value has no `old`, and a removed one no `new`."""

    path: str
    old: list[Piece]
    new: list[Piece]


def differences(
    old: Any, new: Any, path: str = "", serialise: Callable[[Any], str] = canonical
) -> Iterator[tuple[str, Any, Any]]:
    """Yield the path, old value and new value of each difference. Objects are compared by key, and lists whole."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            key_path = storable(clip(f"{path}.{key}" if path else key, 200))
            yield from differences(old.get(key, ABSENT), new.get(key, ABSENT), key_path, serialise)
    elif old is ABSENT or new is ABSENT or serialise(old) != serialise(new):
        yield path, old, new


def changes(old: Any, new: Any, root: str = "") -> Iterator[Change]:
    """Yield the differences for display: lists item by item, and text word by word."""
    for path, before, after in differences(old, new, root):
        if before is ABSENT or after is ABSENT:
            yield Change(path, _as_pieces(before), _as_pieces(after))
        elif isinstance(before, list) and isinstance(after, list):
            yield from _list_changes(before, after, path)
        elif isinstance(before, str) and isinstance(after, str):
            yield Change(path, *_diff_words(before, after))
        else:
            # As JSON, so that 3 and "3" look different.
            yield Change(path, _as_pieces(dumps(before)), _as_pieces(dumps(after)))


def _list_changes(old: list[Any], new: list[Any], path: str) -> Iterator[Change]:
    for tag, old_start, old_end, new_start, new_end in _opcodes([*map(canonical, old)], [*map(canonical, new)]):
        if tag == "equal":
            continue
        for offset in range(max(old_end - old_start, new_end - new_start)):
            before = old[old_start + offset] if old_start + offset < old_end else ABSENT
            after = new[new_start + offset] if new_start + offset < new_end else ABSENT
            yield from changes(before, after, f"{path}[{(old_start if after is ABSENT else new_start) + offset}]")


def _opcodes(old: list[str], new: list[str]) -> list[Any]:
    if max(len(old), len(new)) > _MAX_MATCHED:
        return [("replace", 0, len(old), 0, len(new))]
    return SequenceMatcher(None, old, new, autojunk=False).get_opcodes()


def _diff_words(old: str, new: str) -> tuple[list[Piece], list[Piece]]:
    # A change at the end of a long text must not be clipped out of sight.
    if (skip := len(commonprefix([old, new])) - _CONTEXT) > 0:  # noqa: RUF071 (text, not paths)
        old = f"…{old[skip:]}"
        new = f"…{new[skip:]}"
    before = _WORD.findall(storable(clip(old, _MAX_TEXT)))
    after = _WORD.findall(storable(clip(new, _MAX_TEXT)))
    opcodes = _opcodes(before, after)
    return (
        [Piece("".join(before[start:end]), tag != "equal") for tag, start, end, _, _ in opcodes],
        [Piece("".join(after[start:end]), tag != "equal") for tag, _, _, start, end in opcodes],
    )


def _as_pieces(value: Any) -> list[Piece]:
    if value is ABSENT:
        return []
    return [Piece(storable(clip(value if isinstance(value, str) and value else dumps(value), _MAX_TEXT)))]
