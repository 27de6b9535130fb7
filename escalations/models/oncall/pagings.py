from django.db import models
from django.db.models import Q

from escalations import clock
from escalations.models.escalations import Escalation, Kind, Severity
from escalations.models.queues import Queue


class Paging(models.Model):
    """How far the call for a person has gone, for one incident or for one escalation that belongs to none."""

    class State(models.TextChoices):
        ACTIVE = "active"
        PAUSED = "paused"
        ENDED = "ended"

    queue = models.ForeignKey(Queue, models.PROTECT, related_name="+", db_index=False)
    key = models.CharField(max_length=64)
    thread = models.CharField(max_length=64)  # Names its alert on services that keep one.
    state = models.CharField(max_length=10, choices=State, default=State.ACTIVE)
    started_at = models.DateTimeField(default=clock.now)
    ended_at = models.DateTimeField(null=True)

    steps_taken = models.PositiveIntegerField(default=0)
    wake_at = models.DateTimeField(null=True)  # When the next step is due, or the pause is over.
    held_until = models.DateTimeField(null=True)  # Someone has decided part of the incident, so is at work on it.

    # Its open escalations as last seen, to tell what is new.
    severity = models.PositiveSmallIntegerField(choices=Severity)
    open_count = models.PositiveIntegerField(default=0)
    newest_id = models.BigIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["queue", "key"], condition=Q(ended_at=None), name="one_paging_at_a_time"),
        ]
        indexes = [
            models.Index(fields=["key", "started_at"], name="paging_by_key"),
            models.Index(fields=["wake_at"], condition=Q(wake_at__isnull=False), name="paging_due"),
        ]

    @staticmethod
    def key_of(escalation: Escalation) -> str:
        in_incident = escalation.kind == Kind.FAILURE and escalation.fingerprint
        return escalation.fingerprint if in_incident else escalation.public_id


class Cue(models.Model):
    """Says that a paging needs another look. Reports only insert these, so a storm of them waits for no shared row."""

    queue = models.ForeignKey(Queue, models.PROTECT, related_name="+", db_index=False)
    key = models.CharField(max_length=64)
    severity = models.PositiveSmallIntegerField(choices=Severity)
    decided_by_person = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["queue", "-severity", "id"], name="cue_by_urgency")]
