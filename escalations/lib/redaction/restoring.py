"""Puts the secrets back into a masked document that somebody edited."""

import json
from collections import defaultdict
from typing import Any

from escalations.lib.exceptions import pointer_to

from .text import MASK, hidden_parts
from .tracing import item_clues, mask_clues, pair_by_clues
from .values import redact


class UntraceableMask(ValueError):
    """A mask stands for no one secret, or stands where its secret would be shown."""

    def __init__(self, pointer: str) -> None:
        super().__init__(
            f"The {MASK} at {pointer or 'the top'} can't be traced to one secret that would stay masked there. "
            "Put it back as it was, type the real value, or remove it."
        )
        self.pointer = pointer


def restore_masked(edited: Any, original: Any) -> Any:
    """`edited`, an edit of `redact(original)`, with each mask replaced by the secret that it stands for."""
    if not _has_mask(edited):
        return edited
    shown = redact(original)
    if not _has_mask(shown):
        _refuse_masks(edited, "")
    restored = _restore(edited, shown, original, "")
    _check_hidden(redact(edited), restored, redact(restored), "")
    return restored


def _form(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def _has_mask(value: Any) -> bool:
    return MASK in (value if isinstance(value, str) else json.dumps(value))


def _restore(edited: Any, shown: Any, original: Any, pointer: str) -> Any:
    if isinstance(edited, dict) and isinstance(shown, dict):
        return _restore_object(edited, shown, original, pointer)
    if isinstance(edited, list) and isinstance(shown, list):
        return _restore_list(edited, shown, original, pointer)
    if isinstance(edited, str) and isinstance(shown, str) and MASK in edited:
        return original if edited == shown else _restore_text(edited, shown, original, pointer)
    _refuse_masks(edited, pointer)
    return edited


def _refuse_masks(value: Any, pointer: str) -> None:
    if isinstance(value, str) and MASK in value:
        raise UntraceableMask(pointer)
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            _refuse_masks(key, pointer_to(pointer, key))
            _refuse_masks(item, pointer_to(pointer, key))


def _restore_object(edited: dict[str, Any], shown: dict[str, Any], original: dict[str, Any], pointer: str) -> Any:
    real_keys = dict(zip(shown, original, strict=True))
    removed = defaultdict(list)
    for key in shown.keys() - edited.keys():
        removed[_form(shown[key])].append(key)
    restored = {}
    for key, item in edited.items():
        here, source = pointer_to(pointer, key), key
        if key not in shown:
            _refuse_masks(key, here)
            renamed = removed.get(_form(item), [])
            if len(renamed) != 1:
                _refuse_masks(item, here)
                restored[key] = item
                continue
            source = renamed[0]
        restored[real_keys.get(key, key)] = _restore(item, shown[source], original[real_keys[source]], here)
    if len(restored) < len(edited):  # A masked key was also typed out.
        raise UntraceableMask(pointer)
    return restored


def _restore_list(edited: list[Any], shown: list[Any], original: list[Any], pointer: str) -> list[Any]:
    sources = _trace_items(edited, shown, original)
    restored = list(edited)
    for index, item in enumerate(edited):
        if index in sources:
            restored[index] = _restore(
                item, shown[sources[index]], original[sources[index]], pointer_to(pointer, index)
            )
        else:
            _refuse_masks(item, pointer_to(pointer, index))
    return restored


def _masked_items(items: list[Any]) -> dict[str, list[int]]:
    """The places of the items that hold a mask, by what they look like."""
    places = defaultdict(list)
    for index, form in enumerate(map(_form, items)):
        if MASK in form:
            places[form].append(index)
    return places


def _trace_items(edited: list[Any], shown: list[Any], original: list[Any]) -> dict[int, int]:
    """For each edited item with a mask, the place of the item that it came from, where that is certain."""
    before, after = _masked_items(shown), _masked_items(edited)
    same_length = len(edited) == len(shown)
    sources: dict[int, int] = {}
    for form, places in after.items():
        twins = before.get(form, [])
        if len(twins) == len(places):
            sources.update(zip(places, twins, strict=True))
        elif len({_form(original[twin]) for twin in twins}) == 1:
            sources.update({place: twins[min(nth, len(twins) - 1)] for nth, place in enumerate(places)})
        elif same_length and set(places) < set(twins) and all(_has_mask(edited[twin]) for twin in twins):
            sources.update({twin: twin for twin in twins})  # Some of the twins were edited where they stand.

    used = set(sources.values())
    old = {i: item_clues(shown[i]) for places in before.values() for i in places if i not in used}
    new = {i: item_clues(edited[i]) for places in after.values() for i in places if i not in sources}
    sources |= pair_by_clues(old, new)
    old_left, new_left = sorted(old.keys() - sources.values()), sorted(new.keys() - sources.keys())
    twins_in_place = same_length and old_left == new_left and len({_form(shown[i]) for i in old_left}) == 1
    if len(old_left) == len(new_left) == 1 or twins_in_place:
        sources.update(zip(new_left, old_left, strict=True))
    return sources


def _restore_text(edited: str, shown: str, original: Any, pointer: str) -> str:
    secrets = [str(original)] if shown == MASK else hidden_parts(original)
    around = edited.split(MASK)
    old, new = mask_clues(shown.split(MASK)), mask_clues(around)
    sources = pair_by_clues(old, new)
    old_left, new_left = sorted(old.keys() - sources.values()), sorted(new.keys() - sources.keys())
    in_place = len(old) == len(new) and (old_left == new_left or len(new_left) == 1)
    all_alike = len(new_left) <= len(old_left) and len({secrets[index] for index in old_left}) == 1
    if new_left and not (in_place or all_alike):
        raise UntraceableMask(pointer)
    sources.update(zip(new_left, old_left, strict=False))
    return "".join(words + secrets[sources[index]] for index, words in enumerate(around[:-1])) + around[-1]


def _check_hidden(expected: Any, restored: Any, shown: Any, pointer: str) -> None:
    """Whoever opens the restored document must see no more than the editor sent."""
    if isinstance(restored, dict):
        for key, item, shown_item in zip(expected, restored.values(), shown.values(), strict=True):
            _check_hidden(expected[key], item, shown_item, pointer_to(pointer, key))
    elif isinstance(restored, list):
        for index, item in enumerate(restored):
            _check_hidden(expected[index], item, shown[index], pointer_to(pointer, index))
    elif isinstance(expected, str) and shown != expected:
        raise UntraceableMask(pointer)
