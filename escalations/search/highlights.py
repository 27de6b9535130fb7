"""Shows why each result matched."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from escalations.lib.text import one_line, storable
from escalations.models import Escalation
from escalations.search import words
from escalations.search.texts import Passage, texts_of

_SUMMARY = 240
_BEFORE, _AFTER = 60, 140
_EXCERPTS = 3


@dataclass(frozen=True, slots=True)
class Result:
    escalation: Escalation
    summary: SafeString
    task: SafeString
    excerpts: list[Passage]


def results(escalations: list[Escalation], query: str) -> list[Result]:
    terms = words.parse_query(query)
    texts = texts_of([each.pk for each in escalations]) if terms and escalations else {}
    found = []
    for escalation in escalations:
        summary, task = one_line(escalation.summary, _SUMMARY), escalation.task.name
        unseen = [term for term in terms if not (words.find(summary, [term]) or words.find(task, [term]))]
        passages = [*texts[escalation.pk].shared, *texts[escalation.pk].notes] if unseen else []
        excerpts = list(islice(_excerpts(passages, unseen, terms), _EXCERPTS))
        found.append(Result(escalation, _marked(summary, terms), _marked(task, terms), excerpts))
    return found


def _excerpts(passages: list[Passage], unseen: list[words.Term], terms: list[words.Term]) -> Iterator[Passage]:
    """One for each term that nothing shown so far holds."""
    for place, text in passages:
        while unseen and (spans := words.find(text, unseen)):
            start, end = max(spans[0][0] - _BEFORE, 0), spans[0][1] + _AFTER
            excerpt = ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
            yield Passage(place, _marked(excerpt, terms))
            unseen = [term for term in unseen if not words.find(excerpt, [term])]


def _marked(text: str, terms: list[words.Term]) -> SafeString:
    text, done, pieces = storable(text), 0, []
    for start, end in words.find(text, terms) if terms else ():
        pieces.append((text[done:start], text[start:end]))
        done = end
    return format_html("{}{}", format_html_join("", "{}<mark>{}</mark>", pieces), text[done:])
