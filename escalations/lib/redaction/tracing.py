"""Matches masks, or masked list items, to their originals after an edit, using the nearby words as clues."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Any

Clues = dict[int, set[Hashable]]

_WORD = re.compile(r"\w+")
_ATTACHED = re.compile(r"[@/:][\w.:/-]*\w")
_CONNECTIVES = {"and", "or", "then"}
_LOOKBACK = 200


def pair_by_clues(old: Clues, new: Clues) -> tuple[dict[int, int], list[int], list[int]]:
    """Map new indexes to old where unique clues match them one to one. Also return the unmatched old and new."""
    counts = Counter(clue for clues in old.values() for clue in clues)
    owners = {clue: index for index, clues in old.items() for clue in clues if counts[clue] == 1}
    pairs = {}
    for index, clues in new.items():
        candidates = {owners[clue] for clue in clues if clue in owners}
        if len(candidates) == 1:
            pairs[index] = candidates.pop()
    uses = Counter(pairs.values())
    pairs = {index: source for index, source in pairs.items() if uses[source] == 1}
    return pairs, sorted(old.keys() - pairs.values()), sorted(new.keys() - pairs.keys())


def item_clues(item: Any) -> set[Hashable]:
    """Each word and value in the item, with the keys that lead to it."""
    return set(_leaves(item, ()))


def _leaves(value: Any, path: tuple[str, ...]) -> Iterator[Hashable]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, (*path, key))
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, path)
    else:
        yield from ((path, word) for word in _WORD.findall(str(value)))


def mask_clues(around: list[str]) -> Clues:
    """The clues for each mask between these pieces of text: the words before it, and a host after it."""
    clues: Clues = {}
    label: list[str] = []
    for index, before in enumerate(around[:-1]):
        line = before[-_LOOKBACK:].rstrip().rpartition("\n")[2]
        # In "keys: A and B" both masks get the same label, so it identifies neither.
        label = [word for word in _WORD.findall(line) if word not in _CONNECTIVES] or label
        clues[index] = {tuple(label[-length:]) for length in (1, 2, 3) if label}
        if attached := _ATTACHED.match(around[index + 1]):
            clues[index].add(attached.group())
    return clues
