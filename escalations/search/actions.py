"""Updates the search index. A change only marks its escalation as stale; a duty or the next search indexes it."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import islice

from django.db import connection, transaction
from django.db.models import Max, QuerySet

from escalations.events.types import EventType
from escalations.lib.pacing import Pacer
from escalations.models.search import SearchDocument, StaleDocument
from escalations.search.texts import load_texts
from escalations.search.words import index_text

# Recording one of these marks its escalation as stale.
CHANGES_TEXT = {EventType.OPENED, EventType.JOINED, EventType.DECIDED, EventType.COMMENTED}
NOT_ALL_INDEXED = "Some recent changes aren’t searchable yet, so results may be missing. Try again in a moment."
_BATCH = 200
# The first is small, so that the latest changes are stored even if the time runs out.
_BATCHES_BEFORE_SEARCH = (2, 18, 180, 200, 200)
_CPU_SECONDS_BEFORE_SEARCH = 1.0
_CHARACTERS_PER_TRANSACTION = 50_000  # On SQLite, storing documents blocks reports.
_ADVISORY_LOCK = int.from_bytes(b"agy-idx")
# In characters. The two together stay within a tsvector's megabyte in any script.
_MAX_WORDS = 80_000
_MAX_NOTES = 30_000


class _OutOfTime(Exception):
    pass


def index_recent() -> bool:
    """Call before a search, so that it finds what was just reported. Return False if a backlog is left to the duty."""
    limit = time.thread_time() + _CPU_SECONDS_BEFORE_SEARCH

    def check_time() -> None:
        if time.thread_time() > limit:
            raise _OutOfTime

    with suppress(_OutOfTime):
        for size in _BATCHES_BEFORE_SEARCH:
            if not _index_batch(StaleDocument.objects.all(), size, check_time):
                return True
    return not StaleDocument.objects.exists()


def index_all() -> None:
    for _ in index_in_steps():
        pass


def index_in_steps() -> Iterator[None]:
    """Index every change made so far. Later ones are left, or a stream of reports could keep this from returning."""
    last = StaleDocument.objects.aggregate(last=Max("pk"))["last"]
    while last and _index_batch(StaleDocument.objects.filter(pk__lte=last), _BATCH, Pacer()):
        yield


def index_in_background() -> None:
    """Index every change, unless another process is doing so: both would prepare the same documents."""
    if StaleDocument.objects.exists():
        with _try_lock() as acquired:
            if acquired:
                index_all()


def remove_from_index(ids: Collection[int]) -> None:
    """Call in the transaction that erases some of their text. The remaining text is indexed later."""
    # Delete the marks first, so that an indexer that has already read the old text writes nothing.
    StaleDocument.objects.filter(escalation__in=ids).delete()
    SearchDocument.objects.filter(escalation__in=ids).delete()
    StaleDocument.objects.bulk_create(StaleDocument(escalation_id=pk) for pk in ids)


@contextmanager
def _try_lock() -> Iterator[bool]:
    if connection.vendor != "postgresql":
        yield True
        return
    with connection.cursor() as cursor:
        (acquired,) = cursor.execute("SELECT pg_try_advisory_lock(%s)", [_ADVISORY_LOCK]).fetchone()
        try:
            yield acquired
        finally:
            if acquired:
                cursor.execute("SELECT pg_advisory_unlock(%s)", [_ADVISORY_LOCK])


def _index_batch(stale: QuerySet[StaleDocument], size: int, before_row: Callable[[], None]) -> bool:
    """Index one batch, newest changes first. Return whether there may be more."""
    if not (latest := list(stale.order_by("-pk").values_list("escalation", flat=True)[:size])):
        return False
    marks = defaultdict(set)
    for mark, pk in StaleDocument.objects.filter(escalation__in=set(latest)).values_list("pk", "escalation"):
        marks[pk].add(mark)
    steps: list[list[SearchDocument]] = []
    characters = 0
    for pk, texts in load_texts(list(marks), before_row).items():
        before_row()
        words = index_text((passage.text for passage in texts.shared), _MAX_WORDS)
        notes = index_text((passage.text for passage in texts.notes), _MAX_NOTES)
        if not steps or characters >= _CHARACTERS_PER_TRANSACTION:
            steps.append([])
            characters = 0
        steps[-1].append(SearchDocument(escalation_id=pk, opened_at=texts.opened_at, words=words, notes=notes))
        characters += len(words) + len(notes)
    stored = [_store(step, {document.pk: marks.pop(document.pk) for document in step}) for step in steps]
    if marks:  # Those of escalations that don't exist.
        _store([], marks)
    return not all(stored) or len(latest) == size


@transaction.atomic
def _store(documents: list[SearchDocument], marks: dict[int, set[int]]) -> bool:
    """Save the documents whose marks all still exist; the others may be outdated. Return whether all were saved."""
    # The range keeps this from scanning the whole backlog, which has no index by escalation.
    span = (min(map(min, marks.values())), max(map(max, marks.values())))
    locked = StaleDocument.objects.filter(pk__range=span, escalation__in=marks).select_for_update().order_by("pk")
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
