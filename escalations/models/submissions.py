from django.db import models

from escalations import clock


class Submission(models.Model):
    """A form that is being handled, or that has acted. Only a repeat of its request can decrypt the row."""

    digest = models.CharField(max_length=64)
    created_at = models.DateTimeField(default=clock.now, db_index=True)
    receipt = models.TextField(blank=True)  # Empty until the view returns.
    secret = models.TextField(blank=True)  # Apart from the receipt, so that it can be deleted sooner.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["digest"], name="submission_digest")]
