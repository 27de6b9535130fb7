"""Render a JSON value as readable HTML that leaves nothing out. Long and deep parts are folded."""

from itertools import islice
from typing import Any

from escalations.cases.briefs import MAX_UNFOLDED
from escalations.lib.invisible import mark
from escalations.lib.json import codec
from escalations.templatetags._readable import AMBIGUOUS, FOLD_AFTER, MAX_DEPTH, marked_html, span

_MAX_LINES = 20
# Later values are folded as JSON, so that the page's size stays close to the value's.
_MAX_VALUES = 500
_MAX_INDENTED = 20_000


class WholeRenderer:
    def __init__(self) -> None:
        self.fold_count = 0
        self._values_left = _MAX_VALUES

    def render(self, value: Any, depth: int = 0) -> str:
        self._values_left -= 1
        if isinstance(value, str):
            return self._text(value)
        if not isinstance(value, dict | list) or not value:
            return span("value-literal", codec.dumps(value))
        if depth >= MAX_DEPTH or self._values_left <= 0:
            return self._fold_json(value, "nested")
        if isinstance(value, dict):
            pairs = (self._pair(key, item, depth) for key, item in islice(value.items(), MAX_UNFOLDED))
            html = f'<dl class="facts value-map">{"".join(pairs)}</dl>'
            rest: Any = dict(islice(value.items(), MAX_UNFOLDED, None))
        else:
            items = (f"<li>{self.render(item, depth + 1)}</li>" for item in value[:MAX_UNFOLDED])
            html = f'<ul class="value-list">{"".join(items)}</ul>'
            rest = value[MAX_UNFOLDED:]
        return html + self._fold_json(rest, "more") if rest else html

    def _pair(self, key: str, value: Any, depth: int) -> str:
        name = marked_html(mark(_quoted(key), one_line=True))
        return f"<dt>{name}</dt><dd>{self.render(value, depth + 1)}</dd>"

    def _text(self, text: str) -> str:
        text = f'"{text}"' if AMBIGUOUS.fullmatch(text) else _quoted(text)
        head = "\n".join(text[:FOLD_AFTER].split("\n")[:_MAX_LINES])
        html = span("value-text", head)
        if rest := text[len(head) :]:
            html += self._fold(f"{len(rest):,} more character{'s' * (len(rest) > 1)}", rest)
        return html

    def _fold_json(self, value: dict[str, Any] | list[Any], adjective: str) -> str:
        text = codec.dumps(value)
        if len(text) <= _MAX_INDENTED:
            text = codec.dumps(value, indent=2)
        return self._fold(f"{len(value):,} {adjective} value{'s' * (len(value) > 1)}, as JSON", text)

    def _fold(self, label: str, text: str) -> str:
        self.fold_count += 1
        return f'<details class="value-rest"><summary>{label}</summary>{span("value-text", text)}</details>'


def _quoted(text: str) -> str:
    """Quote text that is empty or has white space at either end, which wouldn't show."""
    return text if text and text == text.strip(" \t\n") else f'"{text}"'
