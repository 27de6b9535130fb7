from django.db import models
from django.db.models import F, Q
from django.urls import reverse

from escalations import clock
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
    # Before this time, `past_shifts` say who was on call. From it on, the turns and overrides do.
    recorded_until = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["queue", "name"], name="schedule_name_in_queue")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("schedule", args=[self.pk])


class Turn(models.Model):
    """A person's place in a rotation. It is a gap while they aren't an operator, so that no other turn moves."""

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


class PastShift(models.Model):
    """Who was on call, recorded before a change to the schedule or its people so that the past stays as it was."""

    schedule = models.ForeignKey(Schedule, models.CASCADE, related_name="past_shifts")
    user = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    start = models.DateTimeField()
    end = models.DateTimeField()
    is_override = models.BooleanField()

    class Meta:
        ordering = ["start"]
