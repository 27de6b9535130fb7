"""Render any JSON value as readable HTML of bounded size."""

import re
from collections.abc import Iterable, Iterator, Mapping
from html import escape

from escalations.lib.invisible import MARKER, mark
from escalations.lib.json import codec

MAX_DEPTH = 6
MAX_KEY = 120
FOLD_AFTER = 600
MAX_TEXT = 8_000

# Text that could be taken for another type, or for no value, is shown in quotes.
AMBIGUOUS = re.compile(r"\s*|true|false|null|-?\d[\d.eE+-]*")
_MARKERS = re.compile(f"(?:{MARKER.pattern})+")
_MAX_HIGHLIGHTS = 1_000  # Later markers are plain text, which keeps the page small.


def marked_html(marked: str) -> str:
    """Escape text that `mark` returned, and highlight its markers."""
    return _MARKERS.sub(r'<span class="invisible-character">\g<0></span>', escape(marked), count=_MAX_HIGHLIGHTS)


def span(kind: str, text: str) -> str:
    return f'<span class="{kind}">{marked_html(mark(text))}</span>'


class Renderer:
    """Stops after about `budget` characters of HTML, and says how much it left out."""

    def __init__(self, budget: int) -> None:
        self.budget = budget

    def render(self, value: object, depth: int = 0) -> str:
        if isinstance(value, str):
            return self._spend(self._text(value))
        if not isinstance(value, Mapping | list | tuple) or not value:
            return self._spend(span("value-literal", codec.dumps(value)))
        if depth >= MAX_DEPTH:
            return self._spend(span("muted", f"{len(value):,} more, nested too deeply to show"))
        if isinstance(value, Mapping):
            pairs = (self._pair(key, item, depth) for key, item in value.items())
            rows = self._within_budget(pairs, len(value), '<dt>…</dt><dd class="muted">{:,} more</dd>')
            return f'<dl class="facts value-map">{"".join(rows)}</dl>'
        items = (f"<li>{self.render(item, depth + 1)}</li>" for item in value)
        rows = self._within_budget(items, len(value), '<li class="muted">… {:,} more</li>')
        return f'<ul class="value-list">{"".join(rows)}</ul>'

    def _pair(self, key: object, value: object, depth: int) -> str:
        name = str(key)
        name = name[:MAX_KEY] + "…" if len(name) > MAX_KEY else name or '""'
        return (
            self._spend(f"<dt>{marked_html(mark(name, one_line=True))}</dt>")
            + f"<dd>{self.render(value, depth + 1)}</dd>"
        )

    def _within_budget(self, rows: Iterable[str], total: int, rest: str) -> Iterator[str]:
        self.budget -= len(rest)
        for count, row in enumerate(rows, start=1):
            yield row
            if self.budget <= 0 and count < total:
                yield rest.format(total - count)
                return

    def _text(self, text: str) -> str:
        if len(text) <= FOLD_AFTER:
            return span("value-text", f'"{text}"' if AMBIGUOUS.fullmatch(text) else text)
        end = max(FOLD_AFTER, min(MAX_TEXT, self.budget))
        html = span("value-text", text[:FOLD_AFTER])
        if rest := text[FOLD_AFTER:end]:
            more = f"<summary>{len(rest):,} more characters</summary>{span('value-text', rest)}"
            html += f'<details class="value-rest">{more}</details>'
        if len(text) > end:
            html += span("muted small", f" … {len(text) - end:,} characters not shown")
        return html

    def _spend(self, html: str) -> str:
        self.budget -= len(html)
        return html
