"""Render any JSON value as readable HTML of bounded size."""

import re
from collections.abc import Iterable, Iterator, Mapping
from html import escape

from escalations.lib.json import codec
from escalations.lib.text import storable

MAX_DEPTH = 6
MAX_KEY = 120
FOLD_AFTER = 600
MAX_TEXT = 8_000

# Text that could be taken for another type, or for no value, is shown in quotes.
_AMBIGUOUS = re.compile(r"\s*|true|false|null|-?\d[\d.eE+-]*")


def _span(kind: str, text: str) -> str:
    return f'<span class="{kind}">{escape(storable(text))}</span>'


class Renderer:
    """Stops after about `budget` characters of HTML, and says how much it left out."""

    def __init__(self, budget: int) -> None:
        self.budget = budget

    def render(self, value: object, depth: int = 0) -> str:
        if isinstance(value, str):
            return self._spend(self._text(value))
        if not isinstance(value, Mapping | list | tuple) or not value:
            return self._spend(_span("value-literal", codec.dumps(value)))
        if depth >= MAX_DEPTH:
            return self._spend(_span("muted", f"{len(value):,} more, nested too deeply to show"))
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
        return self._spend(f"<dt>{escape(storable(name))}</dt>") + f"<dd>{self.render(value, depth + 1)}</dd>"

    def _within_budget(self, rows: Iterable[str], total: int, rest: str) -> Iterator[str]:
        self.budget -= len(rest)
        for count, row in enumerate(rows, start=1):
            yield row
            if self.budget <= 0 and count < total:
                yield rest.format(total - count)
                return

    def _text(self, text: str) -> str:
        if len(text) <= FOLD_AFTER:
            return _span("value-text", f'"{text}"' if _AMBIGUOUS.fullmatch(text) else text)
        end = max(FOLD_AFTER, min(MAX_TEXT, self.budget))
        html = _span("value-text", text[:FOLD_AFTER])
        if rest := text[FOLD_AFTER:end]:
            more = f"<summary>{len(rest):,} more characters</summary>{_span('value-text', rest)}"
            html += f'<details class="value-rest">{more}</details>'
        if len(text) > end:
            html += _span("muted small", f" … {len(text) - end:,} characters not shown")
        return html

    def _spend(self, html: str) -> str:
        self.budget -= len(html)
        return html
