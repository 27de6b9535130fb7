"""The chain of seals, the search index, retention, and the counts behind the insights."""

from django.db import models

from escalations.models.escalations import Escalation
from escalations.models.events import Event
from escalations.models.fields import DocumentField, PlainTextField
from escalations.models.queues import Queue
from escalations.models.tasks import Task

ERASED = "[erased]"
ERASED_BRIEF = {"task": ERASED}


class Seal(models.Model):
    """One link of the chain. Its primary key keeps two sealers from forking it."""

    position = models.BigIntegerField(primary_key=True)
    # No foreign key in the database: a seal outlives its event, which is how a removal shows.
    event = models.OneToOneField(Event, models.DO_NOTHING, db_constraint=False, related_name="seal")
    digest = models.CharField(max_length=64)


class ChainEnd(models.Model):
    """One signed row that names the last seal. Any beginning of a chain is a good chain, so only this shows a cut."""

    position = models.BigIntegerField()
    event_id = models.BigIntegerField()
    signature = models.CharField(max_length=56)


class SearchDocument(models.Model):
    """An escalation's masked text, as `documents.words` spells it. Each database keeps its own index of it."""

    escalation = models.OneToOneField(Escalation, models.CASCADE, primary_key=True, related_name="search_document")
    opened_at = models.DateTimeField()  # A copy, so that matches can be sorted without looking each one up.
    words = PlainTextField()
    notes = PlainTextField()  # What people wrote for each other, which an agent's search leaves out.


class StaleDocument(models.Model):
    """An escalation changed after it was last indexed. There is a row for each change, so writers never meet."""

    escalation = models.ForeignKey(Escalation, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")


class Retention(models.Model):
    """A queue without one keeps everything."""

    queue = models.OneToOneField(Queue, models.PROTECT, primary_key=True, related_name="retention")
    days = models.PositiveIntegerField()
    swept_event_id = models.BigIntegerField(default=0)


class Erasure(models.Model):
    """Some of the task's content is gone. Without this row, the triggers let none of it be blanked."""

    task = models.OneToOneField(Task, models.PROTECT, primary_key=True, related_name="erasure")
    # The latest erasure on request; with none, only retention has been here.
    event = models.ForeignKey(
        Event, models.DO_NOTHING, null=True, db_constraint=False, db_index=False, related_name="+"
    )
    trimmed_before = models.DateTimeField(null=True)


class Tally(models.Model):
    """The counts of one block of escalations or attempts, for one queue and day."""

    source = models.CharField(max_length=12)
    block = models.PositiveIntegerField()
    queue = models.ForeignKey(Queue, models.CASCADE, db_index=False, related_name="+")
    day = models.DateField()
    counts = DocumentField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "block", "queue", "day"], name="tally_once")]


class TallyProgress(models.Model):
    source = models.CharField(max_length=12, primary_key=True)
    blocks = models.PositiveIntegerField(default=0)  # All before this one have their tallies.
    seal_position = models.BigIntegerField(default=0)  # They reflect the events up to here.
