"""Masks the unlabelled copies of a secret that was recognised elsewhere."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from .text import MASK, masked_parts
from .values import redact, rewrite

_MAX_SECRETS = 20
_MAX_VALUES = 2_000
_MAX_LENGTH = 5_000
_SECRET = re.compile(r"[!-~]{6,200}")
# A password of "postgres", or a region under `credentials`, must not mask that word in every error.
_WORDS = re.compile(r"[A-Za-z][a-z]{0,14}(?:[-_.][a-z]{1,15}){0,3}(?:-\d)?|\d{1,7}")


def find_secrets(document: Any) -> list[str]:
    """The first few values that `redact` masks, longest first. Reads only the start of a huge document."""
    start = _truncate(document, iter(range(_MAX_VALUES)))
    hidden = _masked_values(start, redact(start))
    secrets = (text for text in hidden if _SECRET.fullmatch(text) and not _WORDS.fullmatch(text) and text not in MASK)
    return sorted(islice(dict.fromkeys(secrets), _MAX_SECRETS), key=len, reverse=True)


def mask_echoes(value: Any, secrets: Sequence[str]) -> Any:
    def mask(text: str) -> str:
        for secret in secrets:
            text = text.replace(secret, MASK)
        return text

    return rewrite(value, mask)


def _truncate(value: Any, budget: Iterator[int]) -> Any:
    if isinstance(value, dict):
        pairs = zip(value.items(), budget, strict=False)
        return {key[:_MAX_LENGTH]: _truncate(item, budget) for (key, item), _ in pairs}
    if isinstance(value, list):
        return [_truncate(item, budget) for item, _ in zip(value, budget, strict=False)]
    return "" if isinstance(value, str) and len(value) > _MAX_LENGTH else value


def _masked_values(value: Any, masked: Any) -> Iterator[str]:
    if value == masked:
        return
    if isinstance(value, dict):
        value = list(value.values())
        masked = list(masked.values())
    if isinstance(value, list):
        for pair in zip(value, masked, strict=True):
            yield from _masked_values(*pair)
    else:
        yield from [str(value)] if masked == MASK else masked_parts(value)
