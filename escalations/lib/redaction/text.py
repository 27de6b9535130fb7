"""Finds and masks the secrets in text."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterator
from itertools import chain, compress, islice, pairwise
from operator import lt

import re2

from .patterns import PATTERNS

MASK = "[REDACTED]"

_DIGEST = re.compile(r"~[0-9a-f]{16}\Z")
_JOINED_NAMES = re.compile(r"[\w./:-]+")
_MAX_ID_PREFIX = 180

# One pass finds the few patterns that are worth running, which masks a 2 KB report 5 times as fast.
_ANCHORS = re2.Set.SearchSet()
for _pattern in PATTERNS:
    _ANCHORS.Add(re2.escape(_pattern.anchor.lower().encode()))
_ANCHORS.Compile()


def _gaps(text: str) -> Iterator[tuple[int, int]]:
    """The spans around the secrets. Secrets that touch or overlap are merged."""
    exact = text.encode("ascii", "replace")  # One byte a character, so offsets carry over.
    lower = exact.lower()
    edges: list[int] = []
    for index in _ANCHORS.Match(lower) or ():
        _, regex, any_case = PATTERNS[index]
        for match in regex.finditer(lower if any_case else exact):
            edges += match.span(match.lastindex or 0)
    if not edges:
        return iter([(0, len(text))])
    starts = sorted(edges[::2])
    ends = sorted(edges[1::2])
    # With both sorted, the nth end comes before the next start exactly where no secret is open.
    between = compress(zip(ends, starts[1:], strict=False), map(lt, ends, starts[1:]))
    return chain([(0, starts[0])], between, [(ends[-1], len(text))])


def redact_text(text: str) -> str:
    return MASK.join([text[start:end] for start, end in _gaps(text)])


def secret_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each part that `redact_text` masks."""
    return [(before[1], after[0]) for before, after in pairwise(_gaps(text))]


def masked_parts(text: str) -> list[str]:
    """The text behind each mask in `redact_text(text)`. A literal mask in the text stands for itself."""
    parts: list[str] = []
    previous_end = None
    for start, end in _gaps(text):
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


def redact_id(name: str) -> str:
    """Mask an id, adding a digest so that different ids stay distinct. Idempotent."""
    # In an id such as `reset-password:user42`, the colon joins names: no password follows.
    parts = name.split(":") if _JOINED_NAMES.fullmatch(name) else [name]
    masked = ":".join(map(redact_text, parts))
    if masked == name or (MASK in name and _DIGEST.search(name)):
        return name
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()
    return f"{masked[:_MAX_ID_PREFIX]}~{digest[:16]}"
