"""Cuts long text into a beginning, a folded middle and an end, small enough for a page."""

from dataclasses import dataclass
from html import escape

_SHOWN_LINES = 18
_SHOWN_CHARACTERS = 1500


@dataclass(frozen=True, slots=True)
class Excerpt:
    head: str
    middle: str = ""
    tail: str = ""
    hidden: str = ""
    """How much is folded, in words."""
    left_out: int = 0
    """The characters between the middle and the tail that didn't fit."""

    def __bool__(self) -> bool:
        return bool(self.head or self.tail)


def excerpt(text: str, room: int) -> Excerpt:
    """The end stays in view, since that is where output tells of a failure. `room` is for the middle, in bytes."""
    text = text.strip("\n").rstrip()
    if len(text) <= _SHOWN_CHARACTERS and text.count("\n") < _SHOWN_LINES:
        return Excerpt(text)
    head = _first_lines(text[:600], 5, whole=len(text) <= 600)
    rest = text[len(head) :]
    tail = _first_lines(rest[-500:][::-1], 5, whole=len(rest) <= 500)[::-1]
    middle = text[len(head) : len(text) - len(tail)].removeprefix("\n").removesuffix("\n")
    lines = middle.count("\n") + 1
    hidden = f"{lines:,} more lines" if lines > 2 else f"{len(middle):,} more characters"
    kept = fit(middle, room)
    return Excerpt(head, kept, tail, hidden, len(middle) - len(kept))


def _first_lines(text: str, count: int, *, whole: bool) -> str:
    """Ends at a line's end if it can, or else at a word's."""
    lines = text.split("\n")
    if whole or len(lines) > count:
        return "\n".join(lines[:count])
    return text.rpartition("\n")[0] or text.rpartition(" ")[0] or text


def fit(text: str, room: int) -> str:
    """The beginning of the text that takes at most `room` bytes once it is escaped as HTML."""
    text = text[:room]
    while (size := len(escape(text).encode(errors="replace"))) > room:
        text = text[: len(text) * room // size]
    return text
