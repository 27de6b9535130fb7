"""Masks a secret where nothing gives it away but that it stands elsewhere as one."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from .text import MASK, hidden_parts
from .values import redact, rewrite

_MOST_SECRETS = 20
_MOST_VALUES = 2_000
_LONGEST_TEXT = 5_000
_SECRET = re.compile(r"[!-~]{6,200}")
# A password of "postgres", or a region under `credentials`, must not blank that word out of every error.
_WORDS = re.compile(r"[A-Za-z][a-z]{0,14}(?:[-_.][a-z]{1,15}){0,3}(?:-\d)?|\d{1,7}")


def secrets_in(document: Any) -> list[str]:
    """The first few values that `redact` hides, longest first. Only the start of a huge document is read."""
    start = _start_of(document, iter(range(_MOST_VALUES)))
    hidden = _hidden(start, redact(start))
    telling = (text for text in hidden if _SECRET.fullmatch(text) and not _WORDS.fullmatch(text) and text not in MASK)
    return sorted(islice(dict.fromkeys(telling), _MOST_SECRETS), key=len, reverse=True)


def mask_echoes(value: Any, secrets: Sequence[str]) -> Any:
    def mask(text: str) -> str:
        for secret in secrets:
            text = text.replace(secret, MASK)
        return text

    return rewrite(value, mask)


def _start_of(value: Any, budget: Iterator[int]) -> Any:
    if isinstance(value, dict):
        pairs = zip(value.items(), budget, strict=False)
        return {key[:_LONGEST_TEXT]: _start_of(item, budget) for (key, item), _ in pairs}
    if isinstance(value, list):
        return [_start_of(item, budget) for item, _ in zip(value, budget, strict=False)]
    return "" if isinstance(value, str) and len(value) > _LONGEST_TEXT else value


def _hidden(value: Any, shown: Any) -> Iterator[str]:
    if value == shown:
        return
    if isinstance(value, dict):
        value, shown = list(value.values()), list(shown.values())
    if isinstance(value, list):
        for pair in zip(value, shown, strict=True):
            yield from _hidden(*pair)
    else:
        yield from [str(value)] if shown == MASK else hidden_parts(value)
