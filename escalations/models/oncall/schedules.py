from django.db import models
from django.db.models import F, Q
from django.urls import reverse

from escalations.models.fields import PlainTextField
from escalations.models.queues import Queue, User


class Schedule(models.Model):
    class Length(models.IntegerChoices):
        DAILY = 1, "Daily"
        WEEKLY = 7, "Weekly"

    queue = models.ForeignKey(Queue, models.PROTECT, related_name="schedules", db_index=False)
    name = PlainTextField()
    time_zone = models.CharField(max_length=64)
    days = models.PositiveSmallIntegerField(choices=Length)
    first_day = models.DateField()
    handover = models.TimeField()
    feed_version = models.PositiveIntegerField(default=1)  # Signed into each feed's URL; incrementing revokes them.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["queue", "name"], name="schedule_name_in_queue")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("schedule", args=[self.pk])


class Turn(models.Model):
    """A person's place in a rotation."""

    schedule = models.ForeignKey(Schedule, models.CASCADE, related_name="turns")
    user = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)

    class Meta:
        ordering = ["id"]


class Override(models.Model):
    schedule = models.ForeignKey(Schedule, models.CASCADE, related_name="overrides")
    user = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    start = models.DateTimeField()
    end = models.DateTimeField()

    class Meta:
        ordering = ["id"]
        constraints = [models.CheckConstraint(condition=Q(end__gt=F("start")), name="override_ends_after_it_starts")]
