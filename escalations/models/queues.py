from collections.abc import Mapping

from django.contrib.auth.models import AbstractUser
from django.db import models

from escalations import clock
from escalations.models.fields import DocumentField, PlainTextField
from escalations.triage.types import Limits

_DEFAULTS = Limits()


class User(AbstractUser):
    """Never deleted: the id is a person's identity in decisions and events."""

    time_zone = models.CharField(max_length=64, blank=True)


class QueueManager(models.Manager["Queue"]):
    def lock(self, pk: int) -> "Queue":
        """Serialise changes to a queue's setup and paging. `no_key` doesn't block inserts that refer to the row."""
        return self.select_for_update(no_key=True).get(pk=pk)

    def change(self, pk: int, settings: Mapping[str, object]) -> dict[str, list[object]]:
        """Lock the queue and save these fields. Return the old and new value of each one that changed."""
        queue = self.lock(pk)
        changes = {name: [getattr(queue, name), new] for name, new in settings.items() if getattr(queue, name) != new}
        if changes:
            self.filter(pk=pk).update(**settings)
        return changes


class Queue(models.Model):
    name = PlainTextField()
    created_at = models.DateTimeField(default=clock.now)

    min_confidence = models.FloatField(default=_DEFAULTS.min_confidence)
    loop_length = models.PositiveIntegerField(default=_DEFAULTS.loop_length)
    attempt_cap = models.PositiveIntegerField(default=_DEFAULTS.attempt_cap)
    spend_cap_usd = models.FloatField(null=True, blank=True)
    claim_minutes = models.PositiveIntegerField(default=30)
    undo_seconds = models.PositiveIntegerField(default=5)
    supervisor_timeout_seconds = models.PositiveIntegerField(default=300)
    heals_outages = models.BooleanField(null=True, default=True)  # Null for an older queue, until an admin chooses.
    outage_threshold = models.PositiveIntegerField(default=5)
    outage_page_minutes = models.PositiveIntegerField(default=10)
    # [text, error class] pairs. Every report reads them, so they are stored on the queue.
    error_lines = DocumentField(default=list)
    tool_approvers = DocumentField(null=True)  # See `approvals.tools`. Also here to spare reports a query.

    objects = QueueManager()

    may_have_outage = True  # Authentication clears this, which spares most reports a statement.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name"], name="queue_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def limits(self) -> Limits:
        return Limits(self.min_confidence, self.loop_length, self.attempt_cap, self.spend_cap_usd)


class Role(models.TextChoices):
    """Each role includes the ones before it."""

    AUDITOR = "auditor"
    OPERATOR = "operator"
    ADMIN = "admin"


class Membership(models.Model):
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships", db_index=False)
    queue = models.ForeignKey(Queue, models.PROTECT, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role)
    created_at = models.DateTimeField(default=clock.now)
    # Signed into the member's calendar links, so that they end with the membership. Blank if it predates the column.
    feed_key = models.CharField(max_length=16, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "queue"], name="one_role_per_queue")]


class Invitation(models.Model):
    queue = models.ForeignKey(Queue, models.PROTECT, related_name="invitations")
    role = models.CharField(max_length=10, choices=Role)
    label = PlainTextField(blank=True)  # Who it is for, as a reminder to admins.
    digest = models.CharField(max_length=64)
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    created_at = models.DateTimeField(default=clock.now)
    expires_at = models.DateTimeField()
    accepted_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["digest"], name="invitation_digest")]

    @property
    def is_setup(self) -> bool:
        """Whether this is a setup link for the first admin."""
        return self.created_by_id is None
