"""Finds the changes between two documents that their masks would hide."""

from collections.abc import Iterator
from operator import itemgetter
from typing import Any

from escalations.lib.json.codec import canonical

from .restoring import UntraceableMask, restore_masked
from .text import MASK, masked_parts
from .values import redact

Path = tuple[str, ...]


def changes_secret(old: Any, new: Any) -> bool:
    """Whether a mask in `new` stands for something other than the secret that it traces to in `old`."""
    try:
        return canonical(restore_masked(redact(new), old)) != canonical(new)
    except UntraceableMask:  # Either a new secret, or only text that already had a mask.
        return _secrets(old) != _secrets(new)


def _secrets(document: Any) -> list[tuple[Path, str]]:
    found = _hidden(document, redact(document), ())
    return sorted(((path, secret) for path, secret in found if secret != MASK), key=itemgetter(0))


def _hidden(value: Any, masked: Any, path: Path) -> Iterator[tuple[Path, str]]:
    """Yield the text behind each mask, with the keys that lead to it."""
    if value == masked:
        return
    if isinstance(value, dict):
        for (key, item), (masked_key, masked_item) in zip(value.items(), masked.items(), strict=True):
            yield from _hidden(key, masked_key, path)
            yield from _hidden(item, masked_item, (*path, key))
    elif isinstance(value, list):
        for item, masked_item in zip(value, masked, strict=True):
            yield from _hidden(item, masked_item, path)
    else:
        yield from ((path, secret) for secret in ([str(value)] if masked == MASK else masked_parts(value)))
