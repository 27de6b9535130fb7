"""Filters escalations by a search query, by scanning their documents or through the index."""

from datetime import datetime
from typing import Any

from django.db import connection
from django.db.models import Exists, OuterRef, Q
from django.db.models.expressions import RawSQL

from escalations.models import Escalation, EscalationQuerySet
from escalations.search.words import Term, parse_query

# Scanning this many documents beats listing the index's matches for a common word: 50 ms against 1.3 s in a million.
SCAN_LIMIT = 1_500
# So does scanning this many, if a tenth of a sample matches: 3 times as fast with 10,000 open.
_COMMON_WORD_SCAN_LIMIT = 30_000
_SAMPLE = 100


def filter_by_text(escalations: EscalationQuerySet, query: str, *, with_notes: bool) -> EscalationQuerySet:
    terms = parse_query(query)
    if not terms or _scan_is_faster(escalations.order_by(), query, with_notes):
        return by_scan(escalations, query, with_notes=with_notes)
    return escalations.filter(pk__in=_indexed(terms, with_notes))


def _scan_is_faster(escalations: EscalationQuerySet, query: str, with_notes: bool) -> bool:
    count = escalations[: _COMMON_WORD_SCAN_LIMIT + 1].count()
    if count <= SCAN_LIMIT or count > _COMMON_WORD_SCAN_LIMIT:
        return count <= SCAN_LIMIT
    sample = Escalation.objects.filter(pk__in=list(escalations.values_list("pk", flat=True)[:_SAMPLE]))
    return by_scan(sample, query, with_notes=with_notes).count() >= _SAMPLE / 10


def by_scan(escalations: EscalationQuerySet, query: str, *, with_notes: bool) -> EscalationQuerySet:
    """The cost grows with the number of escalations."""
    if not (terms := parse_query(query)):
        return escalations.none() if query.strip() else escalations
    return escalations.filter(*(_contains(term, with_notes) for term in terms))


def by_index(escalations: EscalationQuerySet, query: str, *, with_notes: bool) -> EscalationQuerySet:
    """The cost grows with the number of matches."""
    if not (terms := parse_query(query)):
        return escalations.none() if query.strip() else escalations
    return restrict_to(_indexed(terms, with_notes), escalations)


def latest_matches(query: str, *, with_notes: bool, until: datetime | None) -> list[int]:
    """The ids of the `SCAN_LIMIT` newest matches, in any queue."""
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
        cursor.execute(f"SELECT escalation_id FROM {matches} {newest_first} LIMIT {SCAN_LIMIT}", parameters)
        return [pk for (pk,) in cursor.fetchall()]


def restrict_to(ids: RawSQL | list[int], escalations: EscalationQuerySet) -> EscalationQuerySet:
    """Make the database start from the ids. With a plain AND, it would scan the whole queue by time."""
    return Escalation.objects.filter(Exists(escalations.filter(pk=OuterRef("pk"))), pk__in=ids)


def _indexed(terms: list[Term], with_notes: bool) -> RawSQL:
    matches, parameters = _matches(terms, with_notes)
    return RawSQL(f"SELECT {'rowid' if connection.vendor == 'sqlite' else 'escalation_id'} FROM {matches}", parameters)


def _matches(terms: list[Term], with_notes: bool) -> tuple[str, list[Any]]:
    if connection.vendor == "sqlite":
        return "escalations_search(%s)", [_fts5(terms, with_notes)]
    # PostgreSQL indexes words and pairs, without their column. Longer phrases and notes are checked in the document.
    needles = [f"%{term.needle}%" for term in terms if len(term.words) > 2 or not with_notes]
    return "escalations_search(%s::tsquery, %s::text[], %s)", [_tsquery(terms), needles, with_notes]


def _contains(term: Term, with_notes: bool) -> Q:
    in_words = Q(search_document__words__contains=term.needle)
    return in_words | Q(search_document__notes__contains=term.needle) if with_notes else in_words


# A word contains no quote, space or other punctuation, so nothing here needs escaping.
def _fts5(terms: list[Term], with_notes: bool) -> str:
    phrases = " AND ".join(f'"{" ".join(term.words)}"{"*" if term.prefix else ""}' for term in terms)
    return phrases if with_notes else f"words : ({phrases})"


def _tsquery(terms: list[Term]) -> str:
    parts = []
    for term in terms:
        pairs = [f"{first}_{second}" for first, second in zip(term.words, term.words[1:], strict=False)]
        parts.append(" & ".join(f"'{lexeme}'" for lexeme in pairs or term.words) + (":*" if term.prefix else ""))
    return " & ".join(parts)
