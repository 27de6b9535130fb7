"""Tells which of several masks, or masked list items, became which after an edit, by the words that go with them."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Any

Clues = dict[int, set[Hashable]]

_WORD = re.compile(r"\w+")
_ATTACHED = re.compile(r"[@/:][\w.:/-]*\w")
_CONNECTIVES = {"and", "or", "then"}
_REACH = 200


def pair_by_clues(old: Clues, new: Clues) -> dict[int, int]:
    """Maps new to old where the clues that only one old thing has all point to it, and no other new thing's do."""
    counts = Counter(clue for clues in old.values() for clue in clues)
    owners = {clue: index for index, clues in old.items() for clue in clues if counts[clue] == 1}
    pairs = {}
    for index, clues in new.items():
        candidates = {owners[clue] for clue in clues if clue in owners}
        if len(candidates) == 1:
            pairs[index] = candidates.pop()
    claims = Counter(pairs.values())
    return {index: source for index, source in pairs.items() if claims[source] == 1}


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
    """For each mask between these pieces of text: the words that lead up to it, and a host that follows it."""
    clues: Clues = {}
    label: list[str] = []
    for index, before in enumerate(around[:-1]):
        line = before[-_REACH:].rstrip().rpartition("\n")[2]
        # In "keys: A and B" one label serves both, so it tells neither apart.
        label = [word for word in _WORD.findall(line) if word not in _CONNECTIVES] or label
        clues[index] = {tuple(label[-length:]) for length in (1, 2, 3) if label}
        if attached := _ATTACHED.match(around[index + 1]):
            clues[index].add(attached.group())
    return clues
