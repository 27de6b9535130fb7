"""Updates the search index. A change only marks its escalation as stale; a duty or the next search indexes it."""

from collections import defaultdict
from collections.abc import Collection
from itertools import islice

from django.db import transaction

from escalations.events.types import EventType
from escalations.models import Event, prepared_sql
from escalations.models.search import SearchDocument, StaleDocument
from escalations.search.texts import load_texts
from escalations.search.words import index_text

_CHANGES_TEXT = {EventType.OPENED, EventType.JOINED, EventType.DECIDED, EventType.COMMENTED}
_BATCH = 200
_BATCHES_BEFORE_SEARCH = 3
# In characters. The two together stay within a tsvector's megabyte in any script.
_MAX_WORDS = 80_000
_MAX_NOTES = 30_000


def mark_stale(event: Event) -> None:
    if event.escalation and event.type in _CHANGES_TEXT:
        prepared_sql.insert(StaleDocument(escalation=event.escalation))


def index_recent() -> None:
    """Call before a search, so that it finds what was just reported. A long backlog is left to the duty."""
    for _ in range(_BATCHES_BEFORE_SEARCH):
        if not _index_batch():
            return


def index_all() -> None:
    while _index_batch():
        pass


def remove_from_index(ids: Collection[int]) -> None:
    """Call in the transaction that erases some of their text. The remaining text is indexed later."""
    # Delete the marks first, so that an indexer that has already read the old text writes nothing.
    StaleDocument.objects.filter(escalation__in=ids).delete()
    SearchDocument.objects.filter(escalation__in=ids).delete()
    StaleDocument.objects.bulk_create(StaleDocument(escalation_id=pk) for pk in ids)


def _index_batch() -> bool:
    """Index one batch, newest changes first. Return whether there may be more."""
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
        for pk, texts in load_texts(list(marks)).items()
    ]
    return not _store(documents, marks) or len(latest) == _BATCH


@transaction.atomic
def _store(documents: list[SearchDocument], marks: dict[int, set[int]]) -> bool:
    """Save the documents whose marks all still exist; the others may be outdated. Return whether all were saved."""
    locked = StaleDocument.objects.filter(escalation__in=marks).select_for_update().order_by("pk")
    existing = set(locked.values_list("pk", flat=True))
    current = {pk for pk, seen in marks.items() if seen <= existing}
    to_delete = (mark for pk in current for mark in marks[pk])
    while chunk := list(islice(to_delete, 10_000)):
        StaleDocument.objects.filter(pk__in=chunk).delete()
    SearchDocument.objects.bulk_create(
        [document for document in documents if document.pk in current],
        update_conflicts=True,
        unique_fields=["escalation"],
        update_fields=["words", "notes"],
    )
    return len(current) == len(marks)
