from django.db import models

from escalations import clock
from escalations.models.escalations import Escalation
from escalations.models.fields import EncryptedTextField, PlainTextField
from escalations.models.queues import Queue
from escalations.triage.advice import STEPS


class Advisor(models.Model):
    queue = models.OneToOneField(Queue, models.PROTECT, related_name="advisor")
    enabled = models.BooleanField(default=False)
    base_url = PlainTextField()
    model = PlainTextField()
    key = EncryptedTextField(blank=True)

    # In the future during a call (a lease) and after a failed one (a backoff).
    free_at = models.DateTimeField(default=clock.now)
    failures_in_a_row = models.PositiveIntegerField(default=0)
    last_asked_at = models.DateTimeField(null=True)
    last_problem = PlainTextField(blank=True)


class Suggestion(models.Model):
    """The model's advice on one escalation, or the problem that prevented it."""

    escalation = models.OneToOneField(Escalation, models.CASCADE, related_name="suggestion")
    model = PlainTextField()
    at = models.DateTimeField(default=clock.now)

    error_class = models.CharField(max_length=12, blank=True)
    step = models.CharField(max_length=30, blank=True)
    change = PlainTextField(blank=True)
    summary = PlainTextField(blank=True)
    overruled = PlainTextField(blank=True)

    problem = PlainTextField(blank=True)
    tries = models.PositiveSmallIntegerField(default=0)
    final = models.BooleanField(default=False)

    @property
    def step_label(self) -> str:
        return STEPS.get(self.step, "")
