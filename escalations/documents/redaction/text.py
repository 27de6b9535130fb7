"""Finds and masks the secrets in text."""

from collections.abc import Collection
from itertools import islice

import re2

from .patterns import PATTERNS

MASK = "[REDACTED]"


def _compile_anchors() -> re2.Set:
    anchors = re2.Set.SearchSet()
    for pattern in PATTERNS:
        anchors.Add(re2.escape(pattern.anchor.lower().encode()))
    anchors.Compile()
    return anchors


# One pass tells which few patterns are worth running.
_ANCHORS = _compile_anchors()


def _find_secrets(text: str) -> list[tuple[int, int]]:
    """The spans of the secrets, in order. They may overlap."""
    exact = text.encode("ascii", "replace")  # One byte a character, so offsets carry over.
    lower = exact.lower()
    spans: list[tuple[int, int]] = []
    for index in _ANCHORS.Match(lower) or ():
        _, regex, any_case = PATTERNS[index]
        spans += [match.span(match.lastindex or 0) for match in regex.finditer(lower if any_case else exact)]
    spans.sort()
    return spans


def split_secrets(text: str) -> list[str]:
    """Cuts the text so that the odd pieces are its secrets and the even ones what stands around them."""
    pieces: list[str] = []
    opened = done = 0
    for start, end in _find_secrets(text):
        if start > done or not pieces:
            pieces += text[done:start], text[start:end]
            opened, done = start, end
        elif end > done:
            pieces[-1] = text[opened:end]
            done = end
    pieces.append(text[done:])
    return pieces


def redact_text(text: str) -> str:
    return MASK.join(split_secrets(text)[::2])


def redact_each(texts: Collection[str]) -> dict[str, str]:
    """The masked form of each text that holds a secret. One scan of them all is far quicker than one each."""
    joined = "\0".join(texts)
    redacted = redact_text(joined)
    if redacted == joined:
        return {}
    pieces = redacted.split("\0")
    if len(pieces) > len(texts):
        rest = iter(pieces)
        pieces = ["\0".join(islice(rest, text.count("\0") + 1)) if "\0" in text else next(rest) for text in texts]
    return {text: piece for text, piece in zip(texts, pieces, strict=True) if text != piece}
