"""Renders an approval's tool call with nothing left out, and never as Markdown. Long and deep parts are folded."""

from itertools import islice
from typing import Any

from escalations.cases.briefs import MAX_UNFOLDED
from escalations.lib.invisible import mark
from escalations.lib.json import codec
from escalations.lib.pictures import Picture, split_pictures
from escalations.lib.redaction.pictures import blank_pictures
from escalations.rendering.code import code_html
from escalations.rendering.diff_parsing import Diff, compare, parse_diff
from escalations.rendering.diffs import is_diff, lines_html, overview_html
from escalations.rendering.hints import Hint, edit_keys, file_language, file_path
from escalations.rendering.links import linkify
from escalations.rendering.pictures import pictures_html
from escalations.rendering.strings import AMBIGUOUS, FOLD_AFTER
from escalations.rendering.text import marked_html, plural, size, span
from escalations.rendering.values import MAX_DEPTH
from escalations.viewer.sources import Source

_MAX_LINES = 20
_MAX_CODE_LINES = 60
_MAX_CODE = 3_000
_MAX_DIFF_LINES = 150
_MAX_DIFF_HTML = 16_000
_MAX_EDIT = 50_000
_MAX_PICTURES = 50
# Later values are folded as JSON, and later text is plain, so that the page's size stays close to the value's.
_MAX_VALUES = 500
_MAX_STYLED_HTML = 100_000
_MAX_INDENTED = 20_000


class CallRenderer:
    def __init__(self, source: Source) -> None:
        self.fold_count = 0
        self.picture_count = 0
        self._source = source
        self._values_left = _MAX_VALUES
        self._styled_left = _MAX_STYLED_HTML

    def render(self, value: Any, hint: Hint | None = None, depth: int = 0) -> str:
        self._values_left -= 1
        if isinstance(value, str):
            return self._string(value, hint or Hint())
        if not isinstance(value, dict | list) or not value:
            return span("value-literal", codec.dumps(value))
        if depth >= MAX_DEPTH or self._values_left <= 0:
            return self._fold_json(value, "nested")
        if isinstance(value, dict):
            html = self._object(dict(islice(value.items(), MAX_UNFOLDED)), depth)
            rest: Any = dict(islice(value.items(), MAX_UNFOLDED, None))
        else:
            items = (f"<li>{self.render(item, hint, depth + 1)}</li>" for item in value[:MAX_UNFOLDED])
            html = f'<ul class="value-list">{"".join(items)}</ul>'
            rest = value[MAX_UNFOLDED:]
        return html + self._fold_json(rest, "more") if rest else html

    def _object(self, fields: dict[str, Any], depth: int) -> str:
        language = file_language(fields)
        edit = edit_keys(fields)
        if edit and sum(len(fields[key]) for key in edit) > min(_MAX_EDIT, self._styled_left):
            edit = None
        pairs = []
        for key, value in fields.items():
            if not edit or key not in edit:
                pairs.append((_quoted(key), self.render(value, Hint(key, language), depth + 1)))
            elif key == edit[0]:
                pairs.append((" → ".join(edit), self._diff(compare(value, fields[edit[1]], file_path(fields)), "")))
        rows = (f"<dt>{marked_html(mark(name, one_line=True))}</dt><dd>{html}</dd>" for name, html in pairs)
        return f'<dl class="facts value-map">{"".join(rows)}</dl>'

    def _string(self, text: str, hint: Hint) -> str:
        # In a command, in code or in a diff, what looks like a picture could be run.
        parts = split_pictures(text) if hint.language(text) is None and not is_diff(text) else []
        pictures = [part for part in parts if isinstance(part, Picture)]
        if not pictures or self.picture_count + len(pictures) > _MAX_PICTURES or any(map(_may_be_text, pictures)):
            return self._text(text, hint)
        self.picture_count += len(pictures)
        return "".join(
            self._text(part, hint) if isinstance(part, str) else pictures_html([part], self._source, hint.key)
            for part in parts
        )

    def _text(self, text: str, hint: Hint) -> str:
        is_styled = self._styled_left > 0
        language = hint.language(text)
        if is_styled and is_diff(text):
            return self._diff(parse_diff(text), language or "")
        shown = f'"{text}"' if AMBIGUOUS.fullmatch(text) else _quoted(text)
        if is_styled and language is not None and ((shown == text and " " in text) or "\n" in text.strip()):
            head = _head(text, _MAX_CODE, _MAX_CODE_LINES)
            return self._spend(code_html(head, language)) + self._fold_text(text[len(head) :])
        head = _head(shown, FOLD_AFTER, _MAX_LINES)
        if is_styled and head == shown and "://" in head:
            return self._spend(f'<span class="value-text">{linkify(head)}</span>')
        return span("value-text", head) + self._fold_text(shown[len(head) :])

    def _diff(self, diff: Diff, language: str) -> str:
        html, shown = lines_html(diff.lines[:_MAX_DIFF_LINES], _MAX_DIFF_HTML, language)
        html = self._spend(overview_html(diff, _MAX_DIFF_HTML) + html)
        if (rest := diff.lines[shown:]) or diff.unread:
            styled, count = lines_html(rest, self._styled_left, language)
            plain = "".join(f"{line.text}\n" for line in rest[count:]) + diff.unread
            total = len(rest) + (diff.unread.count("\n") + 1 if diff.unread else 0)
            html += self._fold(plural(total, "more line"), self._spend(styled) + span("value-text", plain))
        return f'<div class="patch">{html}</div>'

    def _fold_text(self, text: str) -> str:
        return self._fold(plural(len(text), "more character"), span("value-text", text)) if text else ""

    def _fold_json(self, value: dict[str, Any] | list[Any], adjective: str) -> str:
        text = codec.dumps(value)
        if len(text) <= _MAX_INDENTED:
            text = codec.dumps(value, indent=2)
        return self._fold(f"{plural(len(value), f'{adjective} value')}, as JSON", span("value-text", text))

    def _fold(self, label: str, html: str) -> str:
        self.fold_count += 1
        return f'<details class="value-rest"><summary>{label}</summary>{html}</details>'

    def _spend(self, html: str) -> str:
        self._styled_left -= size(html)
        return html


def _may_be_text(picture: Picture) -> bool:
    """Whether it is short and doesn't end as a picture does, like a path that starts with `/9j/`."""
    return len(picture.encoded) <= _MAX_CODE and blank_pictures(picture.encoded) == picture.encoded


def _head(text: str, characters: int, lines: int) -> str:
    return "\n".join(text[:characters].split("\n")[:lines])


def _quoted(text: str) -> str:
    """Quote text that is empty or has white space at either end, which wouldn't show."""
    return text if text and text == text.strip(" \t\n") else f'"{text}"'
