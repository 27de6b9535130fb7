"""Shows one string as what it is: a picture, a diff, code, a log, Markdown or plain text."""

import re

from django.utils.safestring import SafeString, mark_safe

from escalations.lib.pictures import extract_pictures
from escalations.rendering.code import render_code
from escalations.rendering.diffs import is_diff, render_diff
from escalations.rendering.hints import Hint
from escalations.rendering.links import linkify
from escalations.rendering.logs import is_log, render_log
from escalations.rendering.markdown import has_markdown, render_markdown
from escalations.rendering.pictures import pictures_html
from escalations.rendering.text import fit, plural, rest_note, span
from escalations.transcripts.text import clean
from escalations.viewer.sources import Source, text_url

FOLD_AFTER = 600
# Text that could be taken for another type, or for no value, is shown in quotes.
AMBIGUOUS = re.compile(r"\s*|true|false|null|-?\d[\d.eE+-]*")

_MAX_PLAIN = 8_000
_MAX_DOCUMENT = 30_000
_MAX_LOG = 4_000
_MIN_BUDGET = 1_000
_FENCE = re.compile(r"^ {0,3}(?:```|~~~)", re.MULTILINE)
_FENCED = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_SIGNED_LINE = re.compile(r"^[+-]", re.MULTILINE)
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"')
# Output that Markdown would garble: a traceback, a test runner's rules, or terminal colours.
_OUTPUT = re.compile(r"^Traceback \(most|^[=_]{3,} \S|^ +at \S.*:\d|\x1b\[", re.MULTILINE)
_DOCUMENT = re.compile(r"^(?:#{2,4} \w|\| ?:?-{3}|(?:[-*] |\d\. )?\*\*\w)", re.MULTILINE)


def render_prose(text: str, source: Source | None, budget: int) -> SafeString:
    """A question, a summary or a message: Markdown, unless it is a diff or a program's output."""
    return mark_safe(_html(text, Hint("summary"), source, budget, markdown=True, folds=False))


def render_output(text: str, source: Source | None, budget: int) -> SafeString:
    """An error's message, or another program's output. It is never Markdown."""
    return mark_safe(_html(text, Hint("stderr"), source, budget, markdown=False, folds=False))


def string_html(text: str, hint: Hint, source: Source | None, budget: int, *, markdown: bool) -> str:
    if len(text) <= FOLD_AFTER and AMBIGUOUS.fullmatch(text):
        return span("value-text", f'"{text}"')
    return _html(text, hint, source, budget, markdown=markdown and " " in text, folds=True)


def _html(text: str, hint: Hint, source: Source | None, budget: int, *, markdown: bool, folds: bool) -> str:
    budget = max(budget, _MIN_BUDGET)
    words, pictures = extract_pictures(text)
    start = words[:_MAX_PLAIN]
    language = "json" if _JSON.match(start) and not hint.is_output else hint.language(words)
    is_output = hint.is_output or bool(_OUTPUT.search(_FENCED.sub("", start)))
    is_document = not is_output and len(words) <= _MAX_DOCUMENT and (hint.is_prose or bool(_DOCUMENT.search(start)))
    markdown = markdown and hint.may_be_prose and language is None and not is_output
    url = text_url(source, text) if source and len(words) > 40 else ""  # A shorter text is never cut.

    if not words:
        html = ""
    elif markdown and len(words) <= _MAX_DOCUMENT and _has_fence(start):
        return render_markdown(text, source, budget)
    elif is_diff(words) or (hint.is_diff and "\n" in start and _SIGNED_LINE.search(start)):
        html = render_diff(words, url, budget, language or "")
    elif language is not None:
        is_word = len(words) < 40 and len(words.split()) == 1
        html = span("value-text mono", words) if is_word else render_code(words, language, budget, url)
    elif is_log(words) and not is_document:
        html = render_log(words, url, budget=min(budget, _MAX_LOG))
    elif is_output:
        html = _output_html(words, url, budget)
    elif markdown and (not folds or has_markdown(start[:budget])):
        return render_markdown(text, source, budget)
    else:
        html = _plain_html(words.replace("\r\n", "\n"), url, budget)
    return html + pictures_html(pictures, source, hint.key if folds else "")


def _has_fence(text: str) -> bool:
    """Whether the text has a Markdown fence. One inside a diff is only a line of a changed file."""
    fence = _FENCE.search(text)
    return fence is not None and not (text.startswith(("diff ", "--- ", "@@")) or is_diff(text[: fence.start()]))


def _output_html(text: str, url: str, budget: int) -> str:
    """Of a text that is too long, keep both ends: the error often comes last."""

    def render(part: str) -> str:
        return f'<div class="output">{linkify(part)}</div>'

    is_long = len(text) > budget
    if is_long and text.count("\n") > 4:
        return render_log(text, url, budget=min(budget, _MAX_LOG))
    text = clean(text).strip("\n")
    html, rest = fit(text, budget, render)
    if not rest:
        return html
    html, rest = fit(text, min(budget // 2, _MAX_LOG), render)
    tail, middle = fit(rest[::-1], min(budget // 2, _MAX_LOG), lambda part: render(part[::-1]))
    return html + rest_note(middle, url) + tail


def _plain_html(text: str, url: str, budget: int) -> str:
    def render(part: str) -> str:
        return f'<span class="value-text">{linkify(part)}</span>'

    # Fold between words, so that a URL stays whole.
    fold_at = len(text) if len(text) <= FOLD_AFTER else text.rfind(" ", FOLD_AFTER // 2, FOLD_AFTER) + 1 or FOLD_AFTER
    html, rest = fit(text[:fold_at], budget, render)
    folded = rest + text[fold_at:]
    more, rest = fit(folded, min(_MAX_PLAIN, budget - len(html)), render)
    if count := len(folded) - len(rest):
        html += f'<details class="value-rest"><summary>{plural(count, "more character")}</summary>{more}</details>'
    return html + rest_note(rest, url)
