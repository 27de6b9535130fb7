"""Tags and filters that show an agent's text and data: `{% load rendering %}`."""

from dataclasses import dataclass

from django import template
from django.utils.safestring import SafeString, mark_safe

from escalations.lib.invisible import mark
from escalations.lib.pictures import label_pictures
from escalations.models import Escalation, Kind
from escalations.rendering.links import linkify
from escalations.rendering.logs import is_log
from escalations.rendering.markdown import plain_line, render_line, split_heading
from escalations.rendering.strings import render_prose
from escalations.rendering.values import render_value
from escalations.search.highlights import highlight
from escalations.search.words import parse_query
from escalations.triage.summaries import LINE_LENGTH
from escalations.viewer.sources import Source

register = template.Library()
register.filter("without_base64", label_pictures)


@register.simple_tag
def show(value: object, source: Source, budget: int = 30_000, markdown: bool = False, key: str = "") -> SafeString:
    """A masked JSON value from the record `source`, which gives its pictures and long texts their URLs."""
    return render_value(value, source or None, budget, markdown=markdown, key=key)


@register.simple_tag
def prose(text: str, source: Source | None = None, budget: int = 100_000) -> SafeString:
    """A question, a summary or a message, as Markdown unless it is a diff or a log."""
    return render_prose(text, source, budget)


@register.filter
def plain(text: object) -> str:
    """An agent's text on one line, without Markdown's marks or a picture's base64."""
    return plain_line("" if text is None else str(text))


@register.filter
def linked(text: str) -> SafeString:
    """Plain text in which URLs are links."""
    return mark_safe(linkify(text))


@register.filter
def line_of(text: str, escalation: Escalation) -> str:
    """An escalation's title or summary on one line. One that quotes an approval's call keeps every mark."""
    if escalation.kind != Kind.APPROVAL:
        return plain_line(text)
    quotes_call = text.startswith("Approve ") and not has_own_summary(escalation)
    return mark(label_pictures(text)) if quotes_call else plain_line(mark(text))


@register.filter
def highlight_matches(text: str, query: str) -> SafeString:
    return highlight(text, parse_query(query))


@register.filter
def uncut(escalation: Escalation, name: str) -> str:
    """The whole question or summary. One that was too long for its column is kept in `extra`."""
    text: str = getattr(escalation, name)
    whole = (escalation.extra or {}).get(name) if text.endswith("…") else None
    return whole if isinstance(whole, str) and whole.startswith(text[:100]) else text


@dataclass(frozen=True, slots=True)
class Heading:
    title: str
    body: str = ""
    is_long: bool = False


@register.filter
def heading(escalation: Escalation) -> Heading:
    """A case's title, and the rest of an agent's own summary."""
    if not has_own_summary(escalation):
        return Heading(line_of(escalation.title, escalation), is_long=len(escalation.title) > 140)
    summary = uncut(escalation, "summary")
    title, body = split_heading(summary)
    if is_log(body) or len(summary) > len(escalation.summary):  # It may be cut short, and only a whole text has a URL.
        body = summary
    return Heading(render_line(title), render_prose(body, escalation, 100_000) if body else "", len(title) > 140)


@register.filter
def has_own_summary(escalation: Escalation) -> bool:
    """Whether the agent wrote the summary. Triage's own has a title, or else is one short line."""
    title = (escalation.facts or {}).get("title")
    return title == "" or (title is None and (len(escalation.summary) > LINE_LENGTH or "\n" in escalation.summary))
