"""Cuts long text into a beginning, a folded middle and an end, small enough for a page."""

from dataclasses import dataclass
from html import escape

_SHOWN_LINES = 12
_SHOWN_CHARACTERS = 1200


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
    head = "\n".join(text[:500].split("\n")[:5])
    tail = "\n".join(text[len(head) :][-400:].split("\n")[-4:])
    middle = text[len(head) : len(text) - len(tail)].removeprefix("\n").removesuffix("\n")
    lines = middle.count("\n") + 1
    hidden = f"{lines:,} more lines" if lines > 2 else f"{len(middle):,} more characters"
    kept = fit(middle, room)
    return Excerpt(head, kept, tail, hidden, len(middle) - len(kept))


def fit(text: str, room: int) -> str:
    """The beginning of the text that takes at most `room` bytes once it is escaped as HTML."""
    text = text[:room]
    while (size := len(escape(text).encode(errors="replace"))) > room:
        text = text[: len(text) * room // size]
    return text
