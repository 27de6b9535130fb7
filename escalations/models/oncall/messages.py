import secrets

from django.db import models
from django.db.models import Q

from escalations import clock
from escalations.models.escalations import Escalation
from escalations.models.events import Event
from escalations.models.fields import DocumentField, PlainTextField
from escalations.models.oncall.channels import Channel
from escalations.models.oncall.pagings import Paging
from escalations.models.queues import Queue


def new_message_id() -> str:
    return f"msg_{secrets.token_hex(12)}"


class Message(models.Model):
    """Something owed to a channel. It is marked sent only after the service has taken it."""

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
    content = DocumentField(null=True)  # Emptied once it is finished, so that no copy of a task's text stays here.
    thread = models.CharField(max_length=64, blank=True)  # A channel gets the messages of one thread in order.
    priority = models.PositiveSmallIntegerField(choices=Priority, default=Priority.ORDINARY)
    created_at = models.DateTimeField(default=clock.now)

    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    due_at = models.DateTimeField(default=clock.now)
    tries = models.PositiveIntegerField(default=0)  # Counted beforehand: a try that was cut short may have arrived.
    tried_at = models.DateTimeField(null=True)
    error = PlainTextField(blank=True)
    is_failing = models.BooleanField(default=False)  # Admins see a banner until the channel works again.

    class Meta:
        indexes = [
            models.Index(fields=["channel", "id"], name="message_by_channel"),
            models.Index(fields=["thread", "channel", "id"], name="message_by_thread"),
            models.Index(fields=["channel", "priority", "due_at"], condition=Q(state="pending"), name="message_due"),
            models.Index(fields=["channel", "tried_at"], condition=Q(purpose="digest"), name="message_digests"),
            models.Index(fields=["channel"], condition=Q(is_failing=True), name="message_failing"),
        ]


class Notice(models.Model):
    """A channel is to hear of a paging. Until it has a message, it waits for that channel's next digest."""

    paging = models.ForeignKey(Paging, models.CASCADE, related_name="notices")
    channel = models.ForeignKey(Channel, models.PROTECT, related_name="notices", db_index=False)
    message = models.ForeignKey(Message, models.CASCADE, null=True, related_name="notices")
    is_news = models.BooleanField()  # False when it only says that an incident has grown.
    is_urgent = models.BooleanField()
    created_at = models.DateTimeField(default=clock.now)
    due_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["channel", "created_at"], name="notice_by_channel"),
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="notice_due"),
        ]
