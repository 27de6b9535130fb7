from django.db import models

from escalations import clock


class LoginAddress(models.Model):
    """The recent failed logins from one address, under any name.

    django-axes can't count these: it has one limit for all its keys, and a successful login resets them all.
    """

    address = models.CharField(max_length=50)  # As `address_key` returns it.
    failures = models.PositiveIntegerField(default=0)
    failures_expire_at = models.DateTimeField(default=clock.now)  # Also the end of a lockout.
    daily_failures = models.PositiveIntegerField(default=0)
    day_ends_at = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["address"], name="login_address")]
