"""Restores the secrets in a masked document that was edited."""

from collections import defaultdict
from typing import Any

from escalations.lib.exceptions import pointer_to
from escalations.lib.json.codec import canonical

from .text import MASK, masked_parts
from .tracing import item_clues, mask_clues, pair_by_clues
from .values import redact


class UntraceableMask(ValueError):
    """A mask matches no single secret, or is in a place where its secret would be visible."""

    def __init__(self, pointer: str) -> None:
        super().__init__(
            f"The {MASK} at {pointer or 'the top'} can't be traced to one secret that would stay masked there. "
            "Put it back as it was, type the real value, or remove it."
        )
        self.pointer = pointer


def restore_masked(edited: Any, original: Any) -> Any:
    """Replace each mask in `edited`, an edit of `redact(original)`, with its secret."""
    if not _has_mask(edited):
        return edited
    masked = redact(original)
    if not _has_mask(masked):
        _reject_masks(edited, "")
    restored = _restore(edited, masked, original, "")
    _check_hidden(redact(edited), restored, redact(restored), "")
    return restored


def _has_mask(value: Any) -> bool:
    return MASK in canonical(value)


def _restore(edited: Any, masked: Any, original: Any, pointer: str) -> Any:
    if isinstance(edited, dict) and isinstance(masked, dict):
        return _restore_object(edited, masked, original, pointer)
    if isinstance(edited, list) and isinstance(masked, list):
        return _restore_list(edited, masked, original, pointer)
    if isinstance(edited, str) and isinstance(masked, str) and MASK in edited:
        return original if edited == masked else _restore_text(edited, masked, original, pointer)
    _reject_masks(edited, pointer)
    return edited


def _reject_masks(value: Any, pointer: str) -> None:
    if isinstance(value, str) and MASK in value:
        raise UntraceableMask(pointer)
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            _reject_masks(key, pointer_to(pointer, key))
            _reject_masks(item, pointer_to(pointer, key))


def _restore_object(edited: dict[str, Any], masked: dict[str, Any], original: dict[str, Any], pointer: str) -> Any:
    real_keys = dict(zip(masked, original, strict=True))
    removed = defaultdict(list)
    for key in masked.keys() - edited.keys():
        removed[canonical(masked[key])].append(key)
    restored = {}
    for key, item in edited.items():
        here = pointer_to(pointer, key)
        source = key
        if key not in masked:
            _reject_masks(key, here)
            renamed = removed.get(canonical(item), [])
            if len(renamed) != 1:
                _reject_masks(item, here)
                restored[key] = item
                continue
            source = renamed[0]
        restored[real_keys.get(key, key)] = _restore(item, masked[source], original[real_keys[source]], here)
    if len(restored) < len(edited):  # A masked key was also typed out.
        raise UntraceableMask(pointer)
    return restored


def _restore_list(edited: list[Any], masked: list[Any], original: list[Any], pointer: str) -> list[Any]:
    if not _has_mask(edited):
        return edited
    sources = _trace_items(edited, masked, original)
    restored = list(edited)
    for index, item in enumerate(edited):
        here = pointer_to(pointer, index)
        if index in sources:
            restored[index] = _restore(item, masked[sources[index]], original[sources[index]], here)
        else:
            _reject_masks(item, here)
    return restored


def _masked_items(items: list[Any]) -> dict[str, list[int]]:
    """Group the indexes of the items that hold a mask by their JSON."""
    indexes = defaultdict(list)
    for index, text in enumerate(map(canonical, items)):
        if MASK in text:
            indexes[text].append(index)
    return indexes


def _trace_items(edited: list[Any], masked: list[Any], original: list[Any]) -> dict[int, int]:
    """Map the index of each edited item that holds a mask to its original index, where that is certain."""
    before = _masked_items(masked)
    after = _masked_items(edited)
    same_length = len(edited) == len(masked)
    sources: dict[int, int] = {}
    for text, indexes in after.items():
        twins = before.get(text, [])
        if len(twins) == len(indexes):
            sources.update(zip(indexes, twins, strict=True))
        elif len({canonical(original[twin]) for twin in twins}) == 1:
            sources.update({index: twins[min(nth, len(twins) - 1)] for nth, index in enumerate(indexes)})
        elif same_length and set(indexes) < set(twins) and all(_has_mask(edited[twin]) for twin in twins):
            sources.update({twin: twin for twin in twins})  # Some of the twins were edited in place.

    used = set(sources.values())
    old = {i: item_clues(masked[i]) for indexes in before.values() for i in indexes if i not in used}
    new = {i: item_clues(edited[i]) for indexes in after.values() for i in indexes if i not in sources}
    pairs, old_left, new_left = pair_by_clues(old, new)
    sources |= pairs
    twins_in_place = same_length and old_left == new_left and len({canonical(masked[i]) for i in old_left}) == 1
    if len(old_left) == len(new_left) == 1 or twins_in_place:
        sources.update(zip(new_left, old_left, strict=True))
    return sources


def _restore_text(edited: str, masked: str, original: Any, pointer: str) -> str:
    secrets = [str(original)] if masked == MASK else masked_parts(original)
    around = edited.split(MASK)
    old = mask_clues(masked.split(MASK))
    new = mask_clues(around)
    sources, old_left, new_left = pair_by_clues(old, new)
    in_place = len(old) == len(new) and (old_left == new_left or len(new_left) == 1)
    all_alike = len(new_left) <= len(old_left) and len({secrets[index] for index in old_left}) == 1
    if new_left and not (in_place or all_alike):
        raise UntraceableMask(pointer)
    sources.update(zip(new_left, old_left, strict=False))
    return "".join(words + secrets[sources[index]] for index, words in enumerate(around[:-1])) + around[-1]


def _check_hidden(expected: Any, restored: Any, masked: Any, pointer: str) -> None:
    """Check that the restored document, once redacted, reveals no more than the editor sent."""
    if masked == expected:
        return
    if isinstance(restored, dict):
        for key, item, masked_item in zip(expected, restored.values(), masked.values(), strict=True):
            _check_hidden(expected[key], item, masked_item, pointer_to(pointer, key))
    elif isinstance(restored, list):
        for index, item in enumerate(restored):
            _check_hidden(expected[index], item, masked[index], pointer_to(pointer, index))
    elif isinstance(expected, str):
        raise UntraceableMask(pointer)
