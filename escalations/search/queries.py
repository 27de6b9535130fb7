"""Narrows escalations to those whose text matches a query."""

from datetime import datetime
from typing import Any

from django.db import connection
from django.db.models import Exists, OuterRef, Q
from django.db.models.expressions import RawSQL
from django.dispatch import Signal

from escalations.models import Escalation, EscalationQuerySet
from escalations.search.words import Term, parse_query

# Reading this many documents is quicker than asking the index for all that hold a common word.
FEW = 1_500
# Even this many, if the word is in one of ten of them: the index would then list much of the history.
_MANY, _SAMPLE = 30_000, 100

# The indexer answers by catching up, so that a search finds what was reported a moment ago.
starting = Signal()


def filter_by_text(escalations: EscalationQuerySet, query: str, *, with_notes: bool) -> EscalationQuerySet:
    starting.send(None)
    terms = parse_query(query)
    if not terms or _is_quicker_to_read(escalations.order_by(), query, with_notes):
        return by_scan(escalations, query, with_notes=with_notes)
    return escalations.filter(pk__in=_indexed(terms, with_notes))


def _is_quicker_to_read(escalations: EscalationQuerySet, query: str, with_notes: bool) -> bool:
    count = escalations[: _MANY + 1].count()
    if count <= FEW or count > _MANY:
        return count <= FEW
    sample = Escalation.objects.filter(pk__in=list(escalations.values_list("pk", flat=True)[:_SAMPLE]))
    return by_scan(sample, query, with_notes=with_notes).count() >= _SAMPLE / 10


def by_scan(escalations: EscalationQuerySet, query: str, *, with_notes: bool) -> EscalationQuerySet:
    """Costs by the number of escalations."""
    if not (terms := parse_query(query)):
        return escalations.none() if query.strip() else escalations
    return escalations.filter(*(_holds(term, with_notes) for term in terms))


def by_index(escalations: EscalationQuerySet, query: str, *, with_notes: bool) -> EscalationQuerySet:
    """Costs by the number of matches."""
    if not (terms := parse_query(query)):
        return escalations.none() if query.strip() else escalations
    return restrict_to(_indexed(terms, with_notes), escalations)


def latest_matches(query: str, *, with_notes: bool, until: datetime | None) -> list[int]:
    """The ids of the `FEW` newest, whoever may see them."""
    if not (terms := parse_query(query)):
        return []
    matches, parameters = _matches(terms, with_notes)
    if connection.vendor == "sqlite":
        matches += " CROSS JOIN escalations_searchdocument ON escalation_id = escalations_search.rowid"
    if until:
        matches += " WHERE opened_at <= %s"
        parameters.append(connection.ops.adapt_datetimefield_value(until))
    with connection.cursor() as cursor:
        newest_first = "ORDER BY opened_at DESC, escalation_id DESC"
        cursor.execute(f"SELECT escalation_id FROM {matches} {newest_first} LIMIT {FEW}", parameters)
        return [pk for (pk,) in cursor.fetchall()]


def restrict_to(ids: RawSQL | list[int], escalations: EscalationQuerySet) -> EscalationQuerySet:
    """Starts from the ids. Given both conditions side by side, either database would walk the whole queue by time."""
    return Escalation.objects.filter(Exists(escalations.filter(pk=OuterRef("pk"))), pk__in=ids)


def _indexed(terms: list[Term], with_notes: bool) -> RawSQL:
    matches, parameters = _matches(terms, with_notes)
    return RawSQL(f"SELECT {'rowid' if connection.vendor == 'sqlite' else 'escalation_id'} FROM {matches}", parameters)


def _matches(terms: list[Term], with_notes: bool) -> tuple[str, list[Any]]:
    if connection.vendor == "sqlite":
        return "escalations_search(%s)", [_fts5(terms, with_notes)]
    # That index knows words and pairs of words, and not in which column. The rest is read from the document.
    needles = [f"%{term.needle}%" for term in terms if len(term.words) > 2 or not with_notes]
    return "escalations_search(%s::tsquery, %s::text[], %s)", [_tsquery(terms), needles, with_notes]


def _holds(term: Term, with_notes: bool) -> Q:
    in_words = Q(search_document__words__contains=term.needle)
    return in_words | Q(search_document__notes__contains=term.needle) if with_notes else in_words


# A word holds no quote, space or other punctuation, so nothing here needs escaping.
def _fts5(terms: list[Term], with_notes: bool) -> str:
    phrases = " AND ".join(f'"{" ".join(term.words)}"{"*" if term.prefix else ""}' for term in terms)
    return phrases if with_notes else f"words : ({phrases})"


def _tsquery(terms: list[Term]) -> str:
    parts = []
    for term in terms:
        pairs = [f"{first}_{second}" for first, second in zip(term.words, term.words[1:], strict=False)]
        parts.append(" & ".join(f"'{each}'" for each in pairs or term.words) + (":*" if term.prefix else ""))
    return " & ".join(parts)
