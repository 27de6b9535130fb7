"""Splits long text into a head, a collapsed middle and a tail."""

from dataclasses import dataclass
from html import escape

_MAX_LINES = 18
_MAX_CHARACTERS = 1500


@dataclass(frozen=True, slots=True)
class Excerpt:
    head: str
    middle: str = ""
    tail: str = ""
    hidden: str = ""
    """The label of the collapsed part, such as "40 more lines"."""
    left_out: int = 0
    """How many characters were dropped from the end of the middle."""

    def __bool__(self) -> bool:
        return bool(self.head or self.tail)


def excerpt(text: str, max_bytes: int) -> Excerpt:
    """Keep the tail visible, because errors usually come last. `max_bytes` limits the middle."""
    text = text.strip("\n").rstrip()
    if len(text) <= _MAX_CHARACTERS and text.count("\n") < _MAX_LINES:
        return Excerpt(text)
    head = _first_lines(text[:600], 5, whole=len(text) <= 600)
    rest = text[len(head) :]
    tail = _first_lines(rest[-500:][::-1], 5, whole=len(rest) <= 500)[::-1]
    middle = text[len(head) : len(text) - len(tail)].removeprefix("\n").removesuffix("\n")
    lines = middle.count("\n") + 1
    hidden = f"{lines:,} more lines" if lines > 2 else f"{len(middle):,} more characters"
    kept = truncate(middle, max_bytes)
    return Excerpt(head, kept, tail, hidden, len(middle) - len(kept))


def _first_lines(text: str, count: int, *, whole: bool) -> str:
    """Cut at a line break if possible, otherwise between words."""
    lines = text.split("\n")
    if whole or len(lines) > count:
        return "\n".join(lines[:count])
    return text.rpartition("\n")[0] or text.rpartition(" ")[0] or text


def truncate(text: str, max_bytes: int) -> str:
    """Truncate the text so that it takes at most `max_bytes` when escaped as HTML."""
    text = text[:max_bytes]
    while (size := len(escape(text).encode(errors="replace"))) > max_bytes:
        text = text[: len(text) * max_bytes // size]
    return text
