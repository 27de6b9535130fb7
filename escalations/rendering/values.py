"""Renders any JSON value as readable HTML of bounded size."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from django.utils.safestring import SafeString, mark_safe

from escalations.lib.invisible import mark
from escalations.lib.json import codec
from escalations.lib.pictures import pictures_in
from escalations.rendering.diff_parsing import compare
from escalations.rendering.diffs import diff_html
from escalations.rendering.hints import Hint, edit_keys, file_language, file_path
from escalations.rendering.pictures import pictures_html
from escalations.rendering.strings import string_html
from escalations.rendering.text import marked_html, size, span
from escalations.viewer.sources import Source

MAX_DEPTH = 6
_MAX_KEY = 120


def render_value(
    value: object, source: Source | None = None, budget: int = 30_000, *, markdown: bool = False, key: str = ""
) -> SafeString:
    """Any masked JSON value as keys and values, with its pictures, diffs, code, logs and links shown as such.

    `source` is the record that holds the value. With it, pictures are shown, and a text cut short links to the whole.
    `markdown` renders prose as Markdown, which suits a result but never a call's arguments.
    `key` is the name that the value had, such as "command".
    """
    renderer = _Renderer(source, budget, markdown)
    html = renderer.render(value, Hint(key), 0)
    return mark_safe(html + pictures_html(pictures_in(renderer.left_out) if source else [], source))


class _Renderer:
    """Stops after about `budget` bytes of HTML, and says how much it left out."""

    def __init__(self, source: Source | None, budget: int, markdown: bool) -> None:
        self.source = source
        self.budget = budget
        self.markdown = markdown
        self.left_out: list[object] = []  # A picture in these is still shown, at the end.

    def render(self, value: object, hint: Hint, depth: int) -> str:
        if isinstance(value, str):
            # A long text leaves room for the values after it.
            budget = self.budget * 3 // 4 if depth else self.budget
            return self._spend(string_html(value, hint, self.source, budget, markdown=self.markdown))
        if not isinstance(value, Mapping | list | tuple) or not value:
            return self._spend(span("value-literal", codec.dumps(value)))
        if depth >= MAX_DEPTH:
            self.left_out.append(value)
            return self._spend(span("muted", f"{len(value):,} more, nested too deeply to show"))
        if isinstance(value, Mapping):
            return self._object(value, depth)
        items = (f"<li>{self.render(item, hint, depth + 1)}</li>" for item in value)
        rows = self._within_budget(items, value, '<li class="muted">… {:,} more</li>')
        return f'<ul class="value-list">{"".join(rows)}</ul>'

    def _object(self, fields: Mapping[Any, Any], depth: int) -> str:
        language = file_language(fields)
        old, new = self._edit_keys(fields)
        keys = [key for key in fields if key != new]
        pairs = (
            self._edit(fields, old, new) if key == old else self._pair(Hint(str(key), language), fields[key], depth)
            for key in keys
        )
        rows = self._within_budget(pairs, [fields[key] for key in keys], '<dt>…</dt><dd class="muted">{:,} more</dd>')
        return f'<dl class="facts value-map">{"".join(rows)}</dl>'

    def _pair(self, hint: Hint, value: object, depth: int) -> str:
        markdown = self.markdown
        self.markdown = markdown and not hint.is_call
        html = self._term(hint.key) + f"<dd>{self.render(value, hint, depth + 1)}</dd>"
        self.markdown = markdown
        return html

    def _edit_keys(self, fields: Mapping[Any, Any]) -> tuple[str, str] | tuple[None, None]:
        """Texts that are too long for a diff, or that hold pictures, are shown apart, where each can be seen whole."""
        keys = edit_keys(fields)
        texts = [fields[key] for key in keys or ()]
        return keys if keys and sum(map(len, texts)) <= self.budget // 2 and not pictures_in(texts) else (None, None)

    def _edit(self, fields: Mapping[Any, Any], old: Any, new: Any) -> str:
        diff = compare(fields[old], fields[new], file_path(fields))
        return self._term(f"{old} → {new}") + f"<dd>{self._spend(diff_html(diff, '', max(self.budget, 1_000)))}</dd>"

    def _term(self, name: str) -> str:
        name = name[:_MAX_KEY] + "…" if len(name) > _MAX_KEY else name or '""'
        return self._spend(f"<dt>{marked_html(mark(name, one_line=True))}</dt>")

    def _within_budget(self, rows: Iterable[str], values: Sequence[object], rest: str) -> Iterator[str]:
        self.budget -= len(rest)
        for count, row in enumerate(rows, start=1):
            yield row
            if self.budget <= 0 and count < len(values):
                self.left_out.append(values[count:])
                yield rest.format(len(values) - count)
                return

    def _spend(self, html: str) -> str:
        self.budget -= size(html)
        return html
