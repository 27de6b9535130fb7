"""Shows one string as what it is: a picture, a diff, code, a log, Markdown or plain text."""

import re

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
_MAX_LOG = 4_000
_MIN_BUDGET = 1_000
_FENCE = re.compile(r"^ {0,3}(?:```|~~~)", re.MULTILINE)
_SIGNED_LINE = re.compile(r"^[+-]", re.MULTILINE)
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"')
# Output that Markdown would garble: a traceback, a test runner's rules, or terminal colours.
_OUTPUT = re.compile(r"^Traceback \(most|^[=_]{3,} \S|^ +at \S.*:\d|\x1b\[", re.MULTILINE)
_DOCUMENT = re.compile(r"^(?:#{2,4} \w|\| ?:?-{3}|(?:[-*] |\d\. )?\*\*\w)", re.MULTILINE)


def string_html(text: str, hint: Hint, source: Source | None, budget: int, *, markdown: bool) -> str:
    if len(text) <= FOLD_AFTER and AMBIGUOUS.fullmatch(text):
        return span("value-text", f'"{text}"')
    budget = max(budget, _MIN_BUDGET)
    words, pictures = extract_pictures(text)
    start = words[:_MAX_PLAIN]
    language = hint.language(words)
    is_output = hint.is_output or bool(_OUTPUT.search(start))
    is_prose = markdown and hint.may_be_prose and language is None and " " in start and not _JSON.match(start)
    # Only a text of some length can be cut short.
    url = text_url(source, text) if source and len(words) > 40 else ""

    if not words:
        html = ""
    elif is_prose and _FENCE.search(start) and not _is_bare_diff(start) and len(words) <= _MAX_PLAIN * 4:
        return render_markdown(text, source, budget)
    elif is_diff(words) or (hint.is_diff and "\n" in start and _SIGNED_LINE.search(start)):
        html = render_diff(words, url, budget, language or "")
    elif language is not None or _JSON.match(start):
        html = render_code(words, "json" if language is None else language, budget, url)
    elif is_log(words) and not (is_prose and not is_output and _is_document(words)):
        html = render_log(words, url, budget=min(budget, _MAX_LOG))
    elif is_output and ("\n" in start or "\x1b" in start):
        html = render_code(clean(words), "", budget, url)
    elif is_prose and has_markdown(start):
        return render_markdown(text, source, budget)
    else:
        html = _plain_html(words.replace("\r\n", "\n"), url, budget)
    return html + pictures_html(pictures, source, hint.key)


def _is_bare_diff(text: str) -> bool:
    """Whether a diff starts before the first fence, which is then a line of a changed file."""
    fence = _FENCE.search(text)
    return bool(fence and (text.startswith(("diff ", "--- ", "@@")) or is_diff(text[: fence.start()])))


def _is_document(text: str) -> bool:
    return len(text) <= _MAX_PLAIN * 4 and bool(_DOCUMENT.search(text))


def _plain_html(text: str, url: str, budget: int) -> str:
    def render(part: str) -> str:
        return f'<span class="value-text">{linkify(part)}</span>'

    # Fold between words, so that a URL stays whole.
    fold_at = len(text) if len(text) <= FOLD_AFTER else text.rfind(" ", FOLD_AFTER // 2, FOLD_AFTER) + 1 or FOLD_AFTER
    html, rest = fit(text[:fold_at], max(budget, _MAX_LOG), render)
    folded = rest + text[fold_at:]
    more, rest = fit(folded, min(_MAX_PLAIN, budget - len(html)), render)
    if count := len(folded) - len(rest):
        html += f'<details class="value-rest"><summary>{plural(count, "more character")}</summary>{more}</details>'
    return html + rest_note(rest, url)
