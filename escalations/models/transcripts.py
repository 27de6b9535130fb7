"""Each report repeats its task's conversation so far, so a task's large transcripts share chunks of their JSON text."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

from django.db import models, transaction

from escalations import clock
from escalations.lib import chunking
from escalations.lib.json import codec
from escalations.models.fields import DocumentField
from escalations.models.tasks import Task

_MAX_UNCHUNKED = 24_000  # Bytes.
_VALUES_PER_QUERY = 5_000

_Value = TypeVar("_Value")
_Chunk = tuple[str, bytes]  # Its digest and its text.


class TranscriptChunk(models.Model):
    """Lock the task to add or delete its chunks."""

    task = models.ForeignKey(Task, models.PROTECT, related_name="transcript_chunks", db_index=False)
    digest = models.CharField(max_length=32)
    text = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "digest"], name="chunk_digest_in_task")]


class TranscriptQuerySet(models.QuerySet["Transcript"]):
    def create(self, **fields: Any) -> Any:
        """Takes `content` too. Django allows a property here, but django-stubs' own signature doesn't."""
        return super().create(**fields)

    @transaction.atomic(savepoint=False)
    def delete(self) -> tuple[int, dict[str, int]]:
        """Also delete the chunks that no other transcript uses."""
        tasks = Task.objects.filter(pk__in=self.filter(chunk_ids__isnull=False).values("task"))
        locked = list(tasks.select_for_update(no_key=True).order_by("pk"))
        deleted = Counter(super().delete()[1])
        for task in locked:
            unused = set(task.transcript_chunks.values_list("pk", flat=True))
            for ids in task.transcripts.values_list("chunk_ids", flat=True).iterator(100):
                unused.difference_update(ids or ())
            for batch in _batches(unused):
                deleted.update(TranscriptChunk.objects.filter(pk__in=batch).delete()[1])
        return deleted.total(), dict(deleted)


class Transcript(models.Model):
    """A separate table, so that its size slows no other query. Read and write it through `content`."""

    task = models.ForeignKey(Task, models.PROTECT, related_name="transcripts")
    escalation = models.ForeignKey("escalations.Escalation", models.PROTECT, null=True, related_name="transcripts")
    attempt_number = models.PositiveIntegerField(null=True)
    text = models.TextField(db_column="content")  # The JSON, or empty if it is in chunks.
    created_at = models.DateTimeField(default=clock.now)
    chunk_ids = DocumentField(null=True)

    objects = TranscriptQuerySet.as_manager()

    _unsaved_chunks: Sequence[_Chunk] = ()

    def save(self, *args: Any, **kwargs: Any) -> None:
        with transaction.atomic(savepoint=False):
            if self._unsaved_chunks:
                self.chunk_ids = _save_chunks(self.task_id, self._unsaved_chunks)
                self.text = ""
            super().save(*args, **kwargs)

    def delete(self, *_: Any, **__: Any) -> tuple[int, dict[str, int]]:
        return Transcript.objects.filter(pk=self.pk).delete()

    @property
    def content(self) -> Any:
        """Reads the chunks each time. None if the transcript was deleted after this row was read."""
        text = self.text or _join_chunks(self.chunk_ids)
        return None if text is None else codec.loads(text)

    @content.setter
    def content(self, value: Any) -> None:
        """Splits and hashes a large value. That is slow, so set it before the transaction that saves the row."""
        self.text = codec.dumps(value)
        self.chunk_ids = None
        data = self.text.encode()
        pieces = chunking.split(data) if len(data) > _MAX_UNCHUNKED else ()
        self._unsaved_chunks = [(hashlib.sha256(piece).hexdigest()[:32], piece) for piece in pieces]


def _save_chunks(task_id: int, pieces: Sequence[_Chunk]) -> list[int]:
    """Store the chunks that the task lacks, and return the ids of all of them, in order."""
    by_digest = dict(pieces)
    ids: dict[str, int] = {}
    for batch in _batches(by_digest):
        ids.update(TranscriptChunk.objects.filter(task_id=task_id, digest__in=batch).values_list("digest", "pk"))
    new = TranscriptChunk.objects.bulk_create(
        TranscriptChunk(task_id=task_id, digest=digest, text=piece.decode())
        for digest, piece in by_digest.items()
        if digest not in ids
    )
    ids.update((chunk.digest, chunk.pk) for chunk in new)
    return [ids[digest] for digest, _ in pieces]


def _join_chunks(ids: list[int]) -> str | None:
    wanted = set(ids)
    texts: dict[int, str] = {}
    for batch in _batches(wanted):
        texts.update(TranscriptChunk.objects.filter(pk__in=batch).values_list("pk", "text"))
    return "".join(texts[pk] for pk in ids) if len(texts) == len(wanted) else None


def _batches(values: Iterable[_Value]) -> Iterator[list[_Value]]:
    remaining = iter(values)
    while batch := list(islice(remaining, _VALUES_PER_QUERY)):
        yield batch
