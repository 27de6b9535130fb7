"""Shows why each result matched."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from escalations.lib.invisible import mark
from escalations.lib.text import one_line, storable
from escalations.models import Escalation, Kind
from escalations.search import words
from escalations.search.texts import Passage, load_texts

_SUMMARY = 240
_BEFORE = 60
_AFTER = 140
_EXCERPTS = 3


@dataclass(frozen=True, slots=True)
class Result:
    escalation: Escalation
    task: SafeString
    excerpts: list[Passage]


def results(escalations: list[Escalation], query: str) -> list[Result]:
    terms = words.parse_query(query)
    texts = load_texts([escalation.pk for escalation in escalations]) if terms and escalations else {}
    found = []
    for escalation in escalations:
        show: Callable[[str], str] = mark if escalation.kind == Kind.APPROVAL else str
        summary = one_line(show(escalation.summary), _SUMMARY)
        task = show(escalation.task.name)
        missing = [term for term in terms if not (words.find(summary, [term]) or words.find(task, [term]))]
        passages = [*texts[escalation.pk].shared, *texts[escalation.pk].notes] if missing else []
        excerpts = list(islice(_excerpts(passages, missing, terms, show), _EXCERPTS))
        found.append(Result(escalation, highlight(task, terms), excerpts))
    return found


def _excerpts(
    passages: list[Passage], missing: list[words.Term], terms: list[words.Term], show: Callable[[str], str]
) -> Iterator[Passage]:
    """Yield excerpts until each missing term has appeared in one."""
    for place, text in passages:
        while missing and (spans := words.find(text, missing)):
            start = max(spans[0][0] - _BEFORE, 0)
            end = spans[0][1] + _AFTER
            excerpt = ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
            yield Passage(place, highlight(show(excerpt), terms))
            missing = [term for term in missing if not words.find(excerpt, [term])]


def highlight(text: str, terms: list[words.Term]) -> SafeString:
    text = storable(text)
    done = 0
    pieces = []
    for start, end in words.find(text, terms) if terms else ():
        pieces.append((text[done:start], text[start:end]))
        done = end
    return format_html("{}{}", format_html_join("", "{}<mark>{}</mark>", pieces), text[done:])
