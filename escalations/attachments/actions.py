"""Store and delete attachments, links and traces.

Tasks share blobs. To avoid deadlocks on PostgreSQL, a transaction locks blobs last, and in order of their digests.
"""

from collections.abc import Collection, Sequence
from datetime import datetime

import httpx
from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from escalations.attachments.contents import Content
from escalations.attachments.parsing import Attached
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.models import Actor, Escalation, Queue, Task
from escalations.models.attachments import Attachment, Blob, Link, Trace, TraceTemplate

_IDS_PER_QUERY = 500


def store_attached(
    task: Task, escalation: Escalation | None, parts: Sequence[tuple[int | None, Attached]], at: datetime
) -> None:
    """Each part has its attempt's number. Call this last in the report's transaction."""
    blobs = _store_blobs(task.queue_id, [each.content for _, part in parts for each in part.attachments])
    attachments = []
    links = []
    traces = []
    for number, part in parts:
        source = {"task": task, "escalation": escalation, "attempt_number": number, "created_at": at}
        attachments += [
            Attachment(name=each.name, content_type=each.content_type, blob=blobs[each.content.digest], **source)
            for each in part.attachments
        ]
        links += [Link(title=each.title, url=each.url, **source) for each in part.links]
        if part.trace_id:
            traces.append(Trace(trace_id=part.trace_id, **source))
    Attachment.objects.bulk_create(attachments)
    Link.objects.bulk_create(links)
    Trace.objects.bulk_create(traces)
    if (attachments or links or traces) and not task.has_attached:
        task.has_attached = True
        task.save(update_fields=["has_attached"])


def _store_blobs(queue_id: int, contents: list[Content]) -> dict[str, Blob]:
    blobs = {
        each.digest: Blob(
            queue_id=queue_id,
            digest=each.digest,
            kind=each.kind,
            size=len(each.data),
            excerpt=each.excerpt,
            data=each.data,
        )
        for each in sorted(contents, key=lambda content: content.digest)
    }
    # The update changes nothing. It returns an existing blob's id, and locks the blob against deletion.
    Blob.objects.bulk_create(
        blobs.values(), update_conflicts=True, unique_fields=["queue", "digest"], update_fields=["size"]
    )
    return blobs


def delete_attached(task: Task, *conditions: Q) -> set[str]:
    """Delete a locked task's attachments, links and traces. Return the digests for `delete_unused_blobs`."""
    digests = set(Attachment.objects.filter(*conditions, task=task).values_list("blob__digest", flat=True))
    for model in (Attachment, Link, Trace):
        model.objects.filter(*conditions, task=task).delete()
    return digests


def delete_unused_blobs(digests: Collection[str], queue_id: int) -> None:
    """Delete those of the blobs that no attachment has any more. Call this last in the transaction."""
    ordered = sorted(digests)
    for start in range(0, len(ordered), _IDS_PER_QUERY):
        blobs = Blob.objects.filter(queue=queue_id, digest__in=ordered[start : start + _IDS_PER_QUERY])
        # Lock first, so that the next statement sees the attachments of any report that held a blob.
        locked = list(blobs.select_for_update().order_by("digest").values_list("pk", flat=True))
        is_used = Exists(Attachment.objects.filter(blob=OuterRef("pk")))
        Blob.objects.filter(~is_used, pk__in=locked).only("pk").delete()


@transaction.atomic
def set_trace_template(queue: Queue, actor: Actor, url: str) -> None:
    """An empty URL removes the template."""
    Queue.objects.lock(queue.pk)
    current = TraceTemplate.objects.filter(queue=queue)
    if url == (current.values_list("url", flat=True).first() or ""):
        return
    if url:
        TraceTemplate.objects.update_or_create(queue=queue, defaults={"url": url})
    else:
        current.delete()
    # Only the host, because the rest may hold a key and events can't be erased.
    record_event(EventType.QUEUE_TRACE_URL_CHANGED, actor, queue, host=httpx.URL(url).host if url else None)
