from django.db import models

from escalations.models.escalations import Severity
from escalations.models.oncall.channels import Channel
from escalations.models.oncall.schedules import Schedule
from escalations.models.queues import Queue, User


class Policy(models.Model):
    """Covers its severity and those above, up to the queue's next policy."""

    queue = models.ForeignKey(Queue, models.PROTECT, related_name="policies", db_index=False)
    severity = models.PositiveSmallIntegerField(choices=Severity)
    repeats = models.PositiveSmallIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["queue", "severity"], name="one_policy_per_severity")]


class Step(models.Model):
    policy = models.ForeignKey(Policy, models.CASCADE, related_name="steps")
    people = models.ManyToManyField(User, related_name="+")
    schedules = models.ManyToManyField(Schedule, related_name="steps")
    channels = models.ManyToManyField(Channel, related_name="steps")
    wait_minutes = models.PositiveSmallIntegerField()

    class Meta:
        ordering = ["id"]
