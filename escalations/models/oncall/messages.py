import secrets
from typing import Self

from django.db import models
from django.db.models import Q

from escalations import clock
from escalations.models.escalations import Escalation, Kind, Severity
from escalations.models.events import Event
from escalations.models.fields import DocumentField, PlainTextField
from escalations.models.oncall.channels import Channel
from escalations.models.queues import Queue

# From this severity, reaching nobody is a fault even in a queue that has no on-call setup.
ALWAYS_PAGED = Severity.HIGH


class Paging(models.Model):
    """The progress of paging for one incident, or for one escalation outside any incident."""

    class State(models.TextChoices):
        ACTIVE = "active"
        PAUSED = "paused"
        ENDED = "ended"

    queue = models.ForeignKey(Queue, models.PROTECT, related_name="+", db_index=False)
    key = models.CharField(max_length=64)
    thread = models.CharField(max_length=64)  # The alert's id, on services that keep alerts open.
    state = models.CharField(max_length=10, choices=State, default=State.ACTIVE)
    started_at = models.DateTimeField(default=clock.now)
    ended_at = models.DateTimeField(null=True)

    alert = models.PositiveIntegerField(default=0)  # Counts the times that it started, restarted or resumed.
    is_unconfirmed = models.BooleanField(default=False)  # No message of this alert is known to be delivered.
    steps_taken = models.PositiveIntegerField(default=0)
    paged_at = models.DateTimeField(null=True)  # When the latest step was taken.
    wake_at = models.DateTimeField(null=True)  # When the next step is due, or the pause is over.
    held_until = models.DateTimeField(null=True)  # Paused because someone has decided part of the incident.

    # A snapshot of its open escalations, to detect changes.
    severity = models.PositiveSmallIntegerField(choices=Severity)
    open_count = models.PositiveIntegerField(default=0)
    newest_id = models.BigIntegerField(default=0)
    # For an approval with approvers or a count: the ids of the channels being called, and whether it can be met.
    called_ids = DocumentField(null=True)
    can_be_met = models.BooleanField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["queue", "key"], condition=Q(ended_at=None), name="one_paging_at_a_time"),
        ]
        indexes = [
            models.Index(fields=["key", "started_at"], name="paging_by_key"),
            models.Index(fields=["wake_at"], condition=Q(wake_at__isnull=False), name="paging_due"),
            models.Index(fields=["queue", "id"], condition=Q(is_unconfirmed=True), name="paging_unconfirmed"),
        ]

    @staticmethod
    def get_key(escalation: Escalation) -> str:
        if escalation.kind != Kind.FAILURE or not escalation.fingerprint:
            return escalation.public_id
        # A critical failure pages as if no outage held it.
        return escalation.fingerprint if escalation.severity == Severity.CRITICAL else escalation.incident_key


class StalePaging(models.Model):
    """Marks a paging for review. Reports only insert these, so they never contend for a shared row."""

    queue = models.ForeignKey(Queue, models.PROTECT, related_name="+", db_index=False)
    key = models.CharField(max_length=64)
    severity = models.PositiveSmallIntegerField(choices=Severity)
    decided_by_person = models.BooleanField(default=False)
    failed_again = models.BooleanField(default=False)  # A report joined it, or an approval's count restarted.

    class Meta:
        db_table = "escalations_cue"
        indexes = [models.Index(fields=["queue", "-severity", "id"], name="cue_by_urgency")]


def new_message_id() -> str:
    return f"msg_{secrets.token_hex(12)}"


class MessageQuerySet(models.QuerySet["Message"]):
    def pending(self) -> Self:
        return self.filter(state=Message.State.PENDING)

    def cancel(self) -> None:
        self.pending().update(state=Message.State.DROPPED, content=None)


class Message(models.Model):
    """One delivery through one channel. It is marked sent only after the service accepts it."""

    class State(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        FAILED = "failed"
        DROPPED = "dropped"  # No longer needed.

    class Priority(models.IntegerChoices):
        CRITICAL = 0
        ORDINARY = 1
        EVENT = 2

    public_id = models.CharField(max_length=32, default=new_message_id)
    channel = models.ForeignKey(Channel, models.PROTECT, related_name="messages", db_index=False)
    queue = models.ForeignKey(Queue, models.PROTECT, null=True, related_name="+", db_index=False)
    escalation = models.ForeignKey(Escalation, models.PROTECT, null=True, related_name="+", db_index=False)
    event = models.ForeignKey(Event, models.PROTECT, null=True, related_name="+", db_index=False)
    purpose = models.CharField(max_length=12)
    content = DocumentField(null=True)  # Cleared when no longer pending, so that no task text stays here.
    thread = models.CharField(max_length=64, blank=True)  # A channel gets the messages of one thread in order.
    priority = models.PositiveSmallIntegerField(choices=Priority, default=Priority.ORDINARY)
    created_at = models.DateTimeField(default=clock.now)

    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    due_at = models.DateTimeField(default=clock.now)
    tries = models.PositiveIntegerField(default=0)  # Counted first: an interrupted attempt may have arrived.
    tried_at = models.DateTimeField(null=True)
    error = PlainTextField(blank=True)
    is_failing = models.BooleanField(default=False)  # Admins see a banner until the channel works again.

    objects = MessageQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["channel", "id"], name="message_by_channel"),
            models.Index(fields=["thread", "channel", "id"], name="message_by_thread"),
            models.Index(fields=["channel", "priority", "due_at"], condition=Q(state="pending"), name="message_due"),
            models.Index(fields=["channel", "tried_at"], condition=Q(purpose="digest"), name="message_digests"),
            models.Index(fields=["channel"], condition=Q(is_failing=True), name="message_failing"),
        ]


class Notification(models.Model):
    """A channel is to be told of a paging. Without a message, it waits for the channel's next digest."""

    paging = models.ForeignKey(Paging, models.CASCADE, related_name="notifications")
    channel = models.ForeignKey(Channel, models.PROTECT, related_name="notifications", db_index=False)
    message = models.ForeignKey(Message, models.CASCADE, null=True, related_name="notifications")
    alert = models.PositiveIntegerField(default=0)  # The paging's alert at the time.
    is_news = models.BooleanField()  # False when it only says that an incident has grown.
    is_urgent = models.BooleanField()
    created_at = models.DateTimeField(default=clock.now)
    due_at = models.DateTimeField(null=True)

    class Meta:
        db_table = "escalations_notice"
        indexes = [
            models.Index(fields=["channel", "created_at"], name="notice_by_channel"),
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="notice_due"),
        ]
