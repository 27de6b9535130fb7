from django.db import models
from django.db.models import Q
from django.urls import reverse

from escalations import clock
from escalations.models.fields import EncryptedTextField, PlainTextField
from escalations.models.queues import Queue, User
from escalations.oncall.senders import SENDERS, Sender


class Channel(models.Model):
    """A way to reach a queue's team, or one person.

    Removal erases its secrets but keeps the row, so that a concurrent report that refers to it can't fail.
    """

    class State(models.TextChoices):
        ON = "on"
        GONE = "gone"  # The service answered 410. Only tests are sent, and a delivered one turns it back on.
        REMOVED = "removed"

    queue = models.ForeignKey(Queue, models.PROTECT, null=True, related_name="channels")
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="channels")
    kind = models.CharField(max_length=10)
    name = PlainTextField()
    hint = PlainTextField()  # The non-secret part of the target.
    target = EncryptedTextField()
    secret = EncryptedTextField(blank=True)
    every_event = models.BooleanField(default=False)
    state = models.CharField(max_length=10, choices=State, default=State.ON)
    created_at = models.DateTimeField(default=clock.now)

    # One thread at a time holds the lease. Between leases, `busy_until` enforces the service's rate limit.
    lease = models.UUIDField(null=True)
    busy_until = models.DateTimeField(default=clock.now)
    busy_since = models.DateTimeField(default=clock.now)  # If it is in the future, the clock was set back.

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(queue=None) ^ Q(user=None), name="channel_has_one_owner")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("channel", args=[self.pk])

    @property
    def public_name(self) -> str:
        """The name for the audit log and other people. A contact channel's name may be a private address."""
        return self.sender.label if self.user_id else self.name

    @property
    def sender(self) -> Sender:
        return SENDERS[self.kind]
