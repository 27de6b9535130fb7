"""Renders what a row holds as HTML of a bounded size. `url` is always the page with the whole text."""

import re
from dataclasses import replace
from itertools import islice
from typing import Any

from django.template.loader import render_to_string
from django.utils.html import format_html
from django.utils.safestring import mark_safe

from escalations.desk.conversation.media import without_base64
from escalations.lib.logs import LogExcerpt, excerpt_log
from escalations.rendering.code import find_language, render_code
from escalations.rendering.diffs import is_diff, render_diff
from escalations.rendering.hints import Hint, edit_keys, file_language
from escalations.rendering.links import linkify
from escalations.rendering.logs import is_log, render_excerpt
from escalations.rendering.markdown import has_markdown
from escalations.rendering.strings import render_prose
from escalations.rendering.text import size
from escalations.rendering.values import MAX_DEPTH, render_value
from escalations.transcripts.excerpts import excerpt
from escalations.transcripts.text import block_text, clean
from escalations.transcripts.values import as_list, maybe_json

_BUDGET = 16_000
_EXCERPT_BYTES = 4000
_SHORT_TEXT = 1500
_MAX_MARKDOWN = 10_000
_MAX_PROSE_LINES = 300  # A long request that mentions an error is not a log.
_SEARCHED_ITEMS = 30
_MAX_LINKS = 100
# Parsing Markdown takes time in proportion to these marks, far more than to the text's length.
_MARK = re.compile(r"[\n*`\[|~]|\b_|[-+>] |\d[.)] |://")
_MAX_MARKS = 1000
_SOURCE_LINE = re.compile(r"[\s\d>|→]*#(?:#* |except )")  # A comment or a heading, perhaps after its line number.


def assistant_html(value: Any, text: str, url: str) -> str:
    """`text` is `value` as plain text, here and below."""
    head = _markdown_head(text)
    if not isinstance(maybe_json(value), str) or ("```" not in text and is_diff(text)) or not has_markdown(head):
        return message_html(value, text, url)
    html = render_prose(head, None, _BUDGET * 2)
    is_whole = head == text and 'class="left-out"' not in html and ('class="markdown"' in html or not is_log(text))
    return html if is_whole else _with_link(html, url)


def count_marks(text: str) -> int:
    """How many of Markdown's marks `assistant_html` parses."""
    return min(len(_MARK.findall(text, 0, _MAX_MARKDOWN)), _MAX_MARKS)


def _markdown_head(text: str) -> str:
    excess = next(islice(_MARK.finditer(text, 0, _MAX_MARKDOWN), _MAX_MARKS, None), None)
    end = excess.start() if excess else _MAX_MARKDOWN
    return text if len(text) <= end else text[: max(text.rfind("\n", end // 2, end), 0) or end] + "\n…"


def message_html(value: Any, text: str, url: str, *, mono: bool = False) -> str:
    if _has_code(data := maybe_json(value), Hint(), 0) and not isinstance(data, str) and not _is_blocks(data):
        html = render_value(_cleaned(data, 0), budget=_BUDGET)
        return _with_link(html, url) if len(text) > _SHORT_TEXT or is_log(text) or size(html) > _BUDGET else html
    if is_diff(text):
        return render_diff(text, url, _BUDGET)
    if (mono or text.count("\n") >= _MAX_PROSE_LINES) and (lines := _failing_log(text)):
        return render_excerpt(lines, url)
    return plain_html(text, url, mono=mono)


def arguments_html(name: str, value: Any, text: str, url: str) -> str:
    """A tool that takes one bare text is often named for what that is, such as `run_command` or `python`."""
    if isinstance(maybe_json(value), str) and text:
        language = find_language(name) or Hint(name).language(text)
        if is_diff(text):
            return render_diff(text, url, _BUDGET, language or "")
        if language is not None:
            return render_code(text, language, _BUDGET, url)
    elif _has_code(maybe_json(value), Hint(), 0):
        return message_html(value, text, url, mono=True)
    return plain_html(text, url, mono=True)


def plain_html(text: str, url: str, *, mono: bool = False) -> str:
    if not (cut := excerpt(text, _EXCERPT_BYTES)):
        return ""
    head, middle, tail = (_linked(part) for part in (cut.head, cut.middle, cut.tail))
    cut = replace(cut, head=head, middle=middle, tail=tail)
    return render_to_string("desk/transcripts/_excerpt.html", {"text": cut, "mono": mono, "whole_url": url})


def _linked(text: str) -> str:
    """A great many links are slow to check and large, so they stay text, which the template escapes."""
    if text.count("://") > _MAX_LINKS or size(html := linkify(text)) > _BUDGET:
        return text
    return mark_safe(html)


def _failing_log(text: str) -> LogExcerpt | None:
    """Return the excerpt of a log that reports a failure. A file that a tool read may only mention some."""
    if not is_log(text):
        return None
    found = excerpt_log(text)
    first = next((line for _, line, failed in found["lines"] if failed), None)
    return None if first is None or _SOURCE_LINE.match(first) else found


def _with_link(html: str, url: str) -> str:
    return format_html('{}<a class="see-whole" href="{}">See it whole</a>', html, url)


def _is_blocks(value: Any) -> bool:
    return all(block_text(block) is not None for block in as_list(value))


def _has_code(value: Any, hint: Hint, depth: int) -> bool:
    """Whether data holds a diff, code or a failing log. Other data is more compact as an outline."""
    if isinstance(value, str):
        return hint.language(value) is not None or is_diff(value) or bool(_failing_log(value))
    if depth >= MAX_DEPTH:
        return False
    if isinstance(value, list):
        return any(_has_code(item, hint, depth + 1) for item in value[:_SEARCHED_ITEMS])
    if not isinstance(value, dict):
        return False
    language = file_language(value)
    fields = islice(value.items(), _SEARCHED_ITEMS)
    return bool(edit_keys(value)) or any(_has_code(item, Hint(key, language), depth + 1) for key, item in fields)


def _cleaned(value: Any, depth: int) -> Any:
    """Remove terminal escape codes and base64 from the strings that `render_value` can show."""
    if isinstance(value, str):
        return without_base64(clean(value))
    if depth >= MAX_DEPTH or not isinstance(value, dict | list):
        return value
    if isinstance(value, list):
        return [_cleaned(item, depth + 1) for item in value]
    return {key: _cleaned(item, depth + 1) for key, item in value.items()}
