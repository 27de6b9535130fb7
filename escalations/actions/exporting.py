from dataclasses import asdict

from django.db import transaction
from django.db.models import QuerySet

from escalations.actions import deadlines, events, search_index
from escalations.documents import codec
from escalations.documents.redaction import redact
from escalations.documents.text import clip
from escalations.models import Actor, Escalation, Queue
from escalations.queries.access import Member
from escalations.queries.filters import Filters, matching


def start_export(member: Member | None, filters: Filters, format: str) -> QuerySet[Escalation]:
    """Log the export in each queue that it reads, and give what it holds. With no member it is the command line's."""
    # What was searched for may be a task's content, which the log could never give up.
    chosen = asdict(filters) | {"q": filters.q and f"sha256:{codec.digest(filters.q)[:16]}"}
    noted = {
        name: clip(value, 200) if isinstance(value, str) else value
        for name, value in redact(chosen).items()
        if value is not None
    }
    actor = Actor.user(member.user) if member else Actor.command()
    with transaction.atomic():
        for queue in member.queues if member else Queue.objects.all():
            if filters.queue in (None, queue.name):
                events.record("queue.exported", actor, queue, format=format, filters=noted)
    deadlines.settle_all()
    if filters.q:
        search_index.index_all()  # An export misses nothing, however long the backlog.
    return matching(member, filters)
