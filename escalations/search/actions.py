"""Keeps the search index up with the record. A change only leaves a mark; a duty, or the next search, indexes it."""

from collections import defaultdict
from collections.abc import Collection
from itertools import islice

from django.db import transaction
from django.dispatch import receiver

from escalations.events.types import EventType
from escalations.models import Event, prepared_sql
from escalations.models.search import SearchDocument, StaleDocument
from escalations.search import queries
from escalations.search.texts import texts_of
from escalations.search.words import index_text

_CHANGES_TEXT = {EventType.OPENED, EventType.JOINED, EventType.DECIDED, EventType.COMMENTED}
_BATCH = 200
_BEFORE_A_SEARCH = 3  # Batches.
# In characters. The two together stay within a tsvector's megabyte in any script.
_MAX_WORDS, _MAX_NOTES = 80_000, 30_000


def mark_stale(event: Event) -> None:
    """Something happened to an escalation."""
    if event.escalation and event.type in _CHANGES_TEXT:
        prepared_sql.insert(StaleDocument(escalation=event.escalation))


@receiver(queries.starting)
def _catch_up(**_: object) -> None:
    """The latest changes only: a long backlog is the duty's."""
    for _batch in range(_BEFORE_A_SEARCH):
        if not _index_latest():
            return


def index_all() -> None:
    while _index_latest():
        pass


def remove_from_index(ids: Collection[int]) -> None:
    """Inside the transaction that erases some of their text. What is left of it is indexed afterwards."""
    # The marks go first, so that an indexer that has already read the old text writes nothing.
    StaleDocument.objects.filter(escalation__in=ids).delete()
    SearchDocument.objects.filter(escalation__in=ids).delete()
    StaleDocument.objects.bulk_create(StaleDocument(escalation_id=pk) for pk in ids)


def _index_latest() -> bool:
    """Whether there may be more to do."""
    stale = StaleDocument.objects.values_list("pk", "escalation")
    if not (latest := list(stale.order_by("-pk")[:_BATCH])):
        return False
    marks = defaultdict(set)
    for mark, pk in stale.filter(escalation__in={pk for _, pk in latest}):
        marks[pk].add(mark)
    documents = [
        SearchDocument(
            escalation_id=pk,
            opened_at=texts.opened_at,
            words=index_text((passage.text for passage in texts.shared), _MAX_WORDS),
            notes=index_text((passage.text for passage in texts.notes), _MAX_NOTES),
        )
        for pk, texts in texts_of(list(marks)).items()
    ]
    return not _store(documents, marks) or len(latest) == _BATCH


@transaction.atomic
def _store(documents: list[SearchDocument], marks: dict[int, set[int]]) -> bool:
    """Whoever takes an escalation's marks writes its document. If one is gone, what was read may be out of date."""
    mine = StaleDocument.objects.filter(escalation__in=marks).select_for_update().order_by("pk")
    standing = set(mine.values_list("pk", flat=True))
    won = {pk for pk, read in marks.items() if read <= standing}
    taken = (mark for pk in won for mark in marks[pk])
    while some := list(islice(taken, 10_000)):
        StaleDocument.objects.filter(pk__in=some).delete()
    SearchDocument.objects.bulk_create(
        [document for document in documents if document.pk in won],
        update_conflicts=True,
        unique_fields=["escalation"],
        update_fields=["words", "notes"],
    )
    return len(won) == len(marks)
