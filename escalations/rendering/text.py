"""Escapes an agent's text, and cuts it to a budget. Every budget in this package counts bytes of HTML."""

import re
from collections.abc import Callable
from html import escape

from escalations.lib.invisible import MARKER, mark

_MARKERS = re.compile(f"(?:{MARKER.pattern})+")
_MAX_HIGHLIGHTS = 1_000  # Later markers are plain text, which keeps the page small.
_LONG_WORD = re.compile(r"\S{30,}")
_AFTER_PUNCTUATION = re.compile(r"(?<=[.,/(=:])(?=\w{3})|(?<=\w{24}_)(?=\w{3})")


def marked_html(marked: str) -> str:
    """Escape text that `mark` returned, and highlight its markers."""
    return _MARKERS.sub(r'<span class="invisible-character">\g<0></span>', escape(marked), count=_MAX_HIGHLIGHTS)


def text_html(text: str) -> str:
    """Escape text, and show its invisible characters."""
    return marked_html(mark(text))


def wrappable_html(text: str) -> str:
    """Like `text_html`, but a run too long for a phone's line may wrap after punctuation, instead of mid-word."""
    # `mark` has replaced any NUL, so it can stand for a break.
    marked = _LONG_WORD.sub(lambda word: _AFTER_PUNCTUATION.sub("\0", word[0]), mark(text))
    return marked_html(marked).replace("\0", "<wbr>")


def span(kind: str, text: str) -> str:
    return f'<span class="{kind}">{text_html(text)}</span>'


def size(html: str) -> int:
    return len(html.encode())


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def fit(text: str, budget: int, render: Callable[[str], str]) -> tuple[str, str]:
    """Render as much of the text as the budget allows. Return the HTML and the text that is left."""
    head = _head(text, budget)
    while size(html := render(head)) > budget and head:
        head = _head(head, int(len(head) * 0.9 * max(budget, 0) / size(html)))
    return html, text[len(head) :]


def left_out(amount: str, url: str) -> str:
    """A note that a text was cut short, with a link to all of it."""
    link = f' <a href="{escape(url)}">See it whole</a>' if url else ""
    return f'<p class="left-out">… {amount} not shown.{link}</p>'


def rest_note(rest: str, url: str) -> str:
    return left_out(plural(len(rest), "character"), url) if rest.strip() else ""


def _head(text: str, length: int) -> str:
    """Cut at the end of a line if one is near."""
    if len(text) <= length:
        return text
    head = text[: max(length, 0)]
    return head[: head.rfind("\n", len(head) // 2) + 1] or head
