"""Narrows escalations to those whose text matches a query."""

from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.expressions import RawSQL
from django.dispatch import Signal

from escalations.documents.words import Term, read_query
from escalations.models import Escalation

# Reading this many documents is quicker than asking the index for all that hold a common word.
FEW = 1_500

# The indexer answers by catching up, so that a search finds what was reported a moment ago.
starting = Signal()


def narrow(escalations: QuerySet[Escalation], query: str, *, with_notes: bool) -> QuerySet[Escalation]:
    starting.send(None)
    few = escalations.order_by()[: FEW + 1].count() <= FEW
    terms = read_query(query)
    if few or not terms:
        return by_reading(escalations, query, with_notes=with_notes)
    return escalations.filter(pk__in=_indexed(terms, with_notes))


def by_reading(escalations: QuerySet[Escalation], query: str, *, with_notes: bool) -> QuerySet[Escalation]:
    """Costs by the number of escalations."""
    if not (terms := read_query(query)):
        return escalations.none() if query.strip() else escalations
    return escalations.filter(*(_holds(term, with_notes) for term in terms))


def by_index(escalations: QuerySet[Escalation], query: str, *, with_notes: bool) -> QuerySet[Escalation]:
    """Costs by the number of matches."""
    if not (terms := read_query(query)):
        return escalations.none() if query.strip() else escalations
    return among(_indexed(terms, with_notes), escalations)


def among(ids: RawSQL | list[int], escalations: QuerySet[Escalation]) -> QuerySet[Escalation]:
    """Starts from the ids. Given both conditions side by side, either database would walk the whole queue by time."""
    return Escalation.objects.filter(Exists(escalations.filter(pk=OuterRef("pk"))), pk__in=ids)


def _indexed(terms: list[Term], with_notes: bool) -> RawSQL:
    if connection.vendor == "sqlite":
        return RawSQL("SELECT rowid FROM escalations_search(%s)", [_fts5(terms, with_notes)])
    # That index knows words and pairs of words, and not in which column. The rest is read from the document.
    needles = [f"%{term.needle}%" for term in terms if len(term.words) > 2 or not with_notes]
    sql = "SELECT * FROM escalations_search(%s::tsquery, %s::text[], %s)"
    return RawSQL(sql, [_tsquery(terms), needles, with_notes])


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
