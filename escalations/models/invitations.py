"""Links that let one person into a queue."""

from django.db import models

from escalations import clock
from escalations.models.fields import PlainTextField
from escalations.models.queues import Queue, Role, User


class Invitation(models.Model):
    queue = models.ForeignKey(Queue, models.PROTECT, related_name="invitations")
    role = models.CharField(max_length=10, choices=Role)
    label = PlainTextField(blank=True)  # Whom it is meant for, as a reminder to the admins.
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
        """The server made it, for the first admin."""
        return self.created_by_id is None
