"""Compare two JSON documents, for display. Only unchanged text is ever left out."""

import re
from bisect import bisect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate
from typing import Any

from escalations.lib.invisible import MARKER, mark
from escalations.lib.json.codec import canonical, dumps
from escalations.lib.text import clip

ABSENT = object()
_MAX_PARENT_PATH = 200  # Or a long key above many changes would cost their product.
_CONTEXT = 200
_MAX_MATCHED = 300  # Matching is quadratic.
_WORD = re.compile(rf"{MARKER.pattern}|\w{{1,80}}|\s+|.", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Piece:
    text: str
    changed: bool = False


@dataclass(frozen=True, slots=True)
class Change:
    """An added value has no `old`, and a removed one no `new`. Invisible characters are marked."""

    path: str
    old: list[Piece]
    new: list[Piece]


def differences(
    old: Any, new: Any, path: str = "", serialise: Callable[[Any], str] = canonical
) -> Iterator[tuple[str, Any, Any]]:
    """Yield the path, old value and new value of each difference. Objects are compared by key, and lists whole."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            key_path = f"{clip(path, _MAX_PARENT_PATH)}.{key}" if path else key
            yield from differences(old.get(key, ABSENT), new.get(key, ABSENT), key_path, serialise)
    elif old is ABSENT or new is ABSENT or serialise(old) != serialise(new):
        yield path, old, new


def changes(old: Any, new: Any, root: str = "") -> Iterator[Change]:
    """Yield the differences for display: lists item by item, and text word by word."""
    for path, before, after in differences(old, new, root):
        label = mark(path, one_line=True)
        if before is ABSENT or after is ABSENT:
            yield Change(label, _as_pieces(before), _as_pieces(after))
        elif isinstance(before, list) and isinstance(after, list):
            yield from _list_changes(before, after, clip(path, _MAX_PARENT_PATH))
        elif isinstance(before, str) and isinstance(after, str):
            yield Change(label, *_diff_words(before, after))
        else:
            # As JSON, so that 3 and "3" look different.
            yield Change(label, _as_pieces(dumps(before)), _as_pieces(dumps(after)))


def _list_changes(old: list[Any], new: list[Any], path: str) -> Iterator[Change]:
    for tag, old_start, old_end, new_start, new_end in _opcodes([*map(canonical, old)], [*map(canonical, new)]):
        if tag == "equal":
            continue
        for offset in range(max(old_end - old_start, new_end - new_start)):
            before = old[old_start + offset] if old_start + offset < old_end else ABSENT
            after = new[new_start + offset] if new_start + offset < new_end else ABSENT
            yield from changes(before, after, f"{path}[{(old_start if after is ABSENT else new_start) + offset}]")


def _opcodes(old: list[str], new: list[str]) -> list[tuple[str, int, int, int, int]]:
    """Like `SequenceMatcher.get_opcodes`, but a long stretch between the first and last change is one change."""
    head = _shared_length(old, new)
    tail = _shared_length(old[head:][::-1], new[head:][::-1])
    old_end = len(old) - tail
    new_end = len(new) - tail
    middle = [("replace", head, old_end, head, new_end)]
    if max(old_end, new_end) - head <= _MAX_MATCHED:
        matcher = SequenceMatcher(None, old[head:old_end], new[head:new_end], autojunk=False)
        middle = [(tag, head + a, head + b, head + c, head + d) for tag, a, b, c, d in matcher.get_opcodes()]
    return [("equal", 0, head, 0, head), *middle, ("equal", old_end, len(old), new_end, len(new))]


def _shared_length(old: list[str], new: list[str]) -> int:
    unequal = (index for index, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(unequal, min(len(old), len(new)))


def _diff_words(old: str, new: str) -> tuple[list[Piece], list[Piece]]:
    before = [word[0] for word in _WORD.finditer(mark(old))]
    after = [word[0] for word in _WORD.finditer(mark(new))]
    opcodes = _opcodes(before, after)
    return (
        [_piece(before[start:end], changed=tag != "equal") for tag, start, end, _, _ in opcodes],
        [_piece(after[start:end], changed=tag != "equal") for tag, _, _, start, end in opcodes],
    )


def _piece(words: list[str], *, changed: bool) -> Piece:
    """Join the words. Of a long unchanged run, keep the two ends."""
    if changed or sum(map(len, words)) <= 3 * _CONTEXT:
        return Piece("".join(words), changed)
    head = _first_words(words)
    tail = _first_words(words[::-1])[::-1]
    return Piece("".join([*head, " … ", *tail]))


def _first_words(words: list[str]) -> list[str]:
    return words[: bisect(list(accumulate(map(len, words[:_CONTEXT]))), _CONTEXT)]


def _as_pieces(value: Any) -> list[Piece]:
    if value is ABSENT:
        return []
    return [Piece(mark(value if isinstance(value, str) and value else dumps(value)))]
