from django.db import models

from escalations.models.fields import DocumentField
from escalations.models.queues import Queue


class Rollup(models.Model):
    """The counts of one block of escalations or attempts, for one queue and day."""

    source = models.CharField(max_length=12)
    block = models.PositiveIntegerField()
    queue = models.ForeignKey(Queue, models.CASCADE, db_index=False, related_name="+")
    day = models.DateField()
    counts = DocumentField()

    class Meta:
        db_table = "escalations_tally"
        constraints = [models.UniqueConstraint(fields=["source", "block", "queue", "day"], name="tally_once")]


class RollupProgress(models.Model):
    source = models.CharField(max_length=12, primary_key=True)
    blocks = models.PositiveIntegerField(default=0)  # How many blocks are rolled up.
    seal_position = models.BigIntegerField(default=0)  # The rollups reflect events up to here.

    class Meta:
        db_table = "escalations_tallyprogress"
