from django.db import models

from escalations.models.escalations import Escalation
from escalations.models.fields import DocumentField
from escalations.models.tasks import Task


class IdempotencyRecord(models.Model):
    """The first response to a POST with an `Idempotency-Key`."""

    scope = models.CharField(max_length=64)  # A digest of the caller, the path and the key.
    request_digest = models.CharField(max_length=64)
    status = models.PositiveSmallIntegerField(default=0)
    answer = DocumentField(default=dict)  # Without the escalation: a retry gets its current state.
    escalation = models.ForeignKey(Escalation, models.PROTECT, null=True, related_name="+", db_index=False)
    task = models.ForeignKey(Task, models.PROTECT, null=True, related_name="idempotency_records")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scope"], name="idempotency_scope")]
