from django.db import models

from escalations.models.events import Event
from escalations.models.queues import Queue
from escalations.models.tasks import Task

ERASED = "[erased]"
ERASED_BRIEF = {"task": ERASED}


class Retention(models.Model):
    """A queue without one keeps everything."""

    queue = models.OneToOneField(Queue, models.PROTECT, primary_key=True, related_name="retention")
    days = models.PositiveIntegerField()
    swept_event_id = models.BigIntegerField(default=0)


class Erasure(models.Model):
    """Marks a task that has lost content. The triggers allow blanking only if this row exists."""

    task = models.OneToOneField(Task, models.PROTECT, primary_key=True, related_name="erasure")
    # The latest requested erasure. Null if only retention has applied.
    event = models.ForeignKey(
        Event, models.DO_NOTHING, null=True, db_constraint=False, db_index=False, related_name="+"
    )
    trimmed_before = models.DateTimeField(null=True)
