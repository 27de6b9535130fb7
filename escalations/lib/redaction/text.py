"""Finds and masks the secrets in text."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterator
from itertools import chain, compress, islice
from operator import lt

import re2

from .patterns import PATTERNS

MASK = "[REDACTED]"

_DIGEST = re.compile(r"~[0-9a-f]{16}\Z")
_JOINED_NAMES = re.compile(r"[\w./:-]+")
_MOST_SHOWN = 180


def _compile_anchors() -> re2.Set:
    anchors = re2.Set.SearchSet()
    for pattern in PATTERNS:
        anchors.Add(re2.escape(pattern.anchor.lower().encode()))
    anchors.Compile()
    return anchors


# One pass tells which few patterns are worth running.
_ANCHORS = _compile_anchors()


def _gaps(text: str) -> Iterator[tuple[int, int]]:
    """The spans before, between and after the secrets. Secrets that touch or overlap count as one."""
    exact = text.encode("ascii", "replace")  # One byte a character, so offsets carry over.
    lower = exact.lower()
    edges: list[int] = []
    for index in _ANCHORS.Match(lower) or ():
        _, regex, any_case = PATTERNS[index]
        for match in regex.finditer(lower if any_case else exact):
            edges += match.span(match.lastindex or 0)
    starts, ends = sorted(edges[::2]), sorted(edges[1::2])
    if not edges:
        return iter([(0, len(text))])
    # With both sorted, the nth end comes before the next start exactly where no secret is open.
    between = compress(zip(ends, starts[1:], strict=False), map(lt, ends, starts[1:]))
    return chain([(0, starts[0])], between, [(ends[-1], len(text))])


def redact_text(text: str) -> str:
    return MASK.join([text[start:end] for start, end in _gaps(text)])


def hidden_parts(text: str) -> list[str]:
    """What each mask in `redact_text(text)` stands for. A mask that the text itself spells stands for itself."""
    parts: list[str] = []
    done = None
    for start, end in _gaps(text):
        if done is not None:
            parts.append(text[done:start])
        parts += [MASK] * text.count(MASK, start, end)
        done = end
    return parts


def redact_each(texts: Collection[str], mask: Callable[[str], str] = redact_text) -> dict[str, str]:
    """The masked form of each text that holds a secret. One scan of them all is far quicker than one each."""
    joined = "\0".join(texts)
    redacted = mask(joined)
    if redacted == joined:
        return {}
    pieces = redacted.split("\0")
    if len(pieces) > len(texts):
        rest = iter(pieces)
        pieces = ["\0".join(islice(rest, text.count("\0") + 1)) if "\0" in text else next(rest) for text in texts]
    return {text: piece for text, piece in zip(texts, pieces, strict=True) if text != piece}


def redact_id(name: str) -> str:
    """Ids that differ only in a secret stay apart, and the masked id stands for the same thing as the whole."""
    # In an id such as `reset-password:user42` the colon joins names; it doesn't give a password.
    parts = name.split(":") if _JOINED_NAMES.fullmatch(name) else [name]
    masked = ":".join(map(redact_text, parts))
    if masked == name or (MASK in name and _DIGEST.search(name)):
        return name
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()
    return f"{masked[:_MOST_SHOWN]}~{digest[:16]}"
