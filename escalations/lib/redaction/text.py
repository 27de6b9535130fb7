"""Finds and masks the secrets in text."""

from collections.abc import Callable, Collection
from itertools import islice

from .patterns import CORE_PATTERNS, PATTERNS
from .pictures import blank_pictures
from .scanning import MASK as MASK
from .scanning import Scanner

_SCANNER = Scanner(PATTERNS, blank_pictures)

redact_text = _SCANNER.redact
secret_spans = _SCANNER.secret_spans
# Exactly as in release 1.0.0, whose fingerprints, ids and labels depend on it.
redact_core_text = Scanner(CORE_PATTERNS, skips_colours=False).redact


def masked_parts(text: str) -> list[str]:
    """The text behind each mask in `redact_text(text)`. A literal mask in the text stands for itself."""
    parts: list[str] = []
    previous_end = None
    for start, end in _SCANNER.gaps(text):
        if previous_end is not None:
            parts.append(text[previous_end:start])
        parts += [MASK] * text.count(MASK, start, end)
        previous_end = end
    return parts


def redact_each(texts: Collection[str], mask: Callable[[str], str] = redact_text) -> dict[str, str]:
    """Map each text that holds a secret to its masked form. One joined scan is 4 to 5 times as fast as many."""
    joined = "\0".join(texts)
    redacted = mask(joined)
    if redacted == joined:
        return {}
    pieces = redacted.split("\0")
    if len(pieces) > len(texts):
        rest = iter(pieces)
        pieces = ["\0".join(islice(rest, text.count("\0") + 1)) if "\0" in text else next(rest) for text in texts]
    return {text: piece for text, piece in zip(texts, pieces, strict=True) if text != piece}
