"""Render the lines of a log that matter, with links to the rest."""

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from escalations.lib.logs import MAX_COUNTED, LogExcerpt, excerpt_log
from escalations.lib.text import clip
from escalations.rendering.text import size, wrappable_html
from escalations.transcripts.text import clean

_MIN_LINES = 30
_MAX_LINE = 300
_MARKUP = 100  # The size of a line's own HTML.


def is_log(text: str) -> bool:
    """Whether a text has too many lines to show whole."""
    return text.count("\n") >= _MIN_LINES


def render_log(text: str, url: str, budget: int = 4000) -> SafeString:
    """Render the lines around a log's first failures. `url` is the page with every line."""
    return render_excerpt(excerpt_log(text), url, budget)


def render_excerpt(excerpt: LogExcerpt, url: str, budget: int = 4000) -> SafeString:
    """Render about `budget` characters of HTML. If the lines don't all fit, those that report a failure come first."""
    kept = []
    for number, text, failed in sorted(excerpt["lines"], key=lambda line: not line[2]):
        shown = SafeString(wrappable_html(clip(clean(text), _MAX_LINE)))
        kept.append((number, shown, failed))
        budget -= size(shown) + _MARKUP
        if budget <= 0:
            break
    kept.sort()
    previous = [0, *(number for number, _, _ in kept)]
    rows = [(*line, line[0] - before - 1) for line, before in zip(kept, previous, strict=False)]
    context = {"rows": rows, "url": url, "is_capped": excerpt["failure_count"] >= MAX_COUNTED}
    return SafeString(render_to_string("viewer/_excerpt.html", {**excerpt, **context}).strip())
