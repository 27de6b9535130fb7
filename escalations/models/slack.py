from django.db import models

from escalations import clock
from escalations.models.fields import EncryptedTextField, PlainTextField
from escalations.models.queues import Queue, User


class SlackApp(models.Model):
    """A queue's Slack app, as installed in one workspace. Several queues may use the same app."""

    queue = models.OneToOneField(Queue, models.PROTECT, related_name="slack_app")
    team_id = models.CharField(max_length=32)
    team_name = PlainTextField()
    app_id = models.CharField(max_length=32)
    bot_name = PlainTextField()
    socket_mode = models.BooleanField(default=False)
    bot_token = EncryptedTextField()
    signing_secret = EncryptedTextField(blank=True)
    app_token = EncryptedTextField(blank=True)
    saved_at = models.DateTimeField(default=clock.now)
    last_click_at = models.DateTimeField(null=True)

    # One process at a time holds the Socket Mode connection, and reports its state as it renews the lease.
    lease = models.UUIDField(null=True)
    leased_until = models.DateTimeField(null=True)
    connected = models.BooleanField(default=False)
    problem = PlainTextField(blank=True)

    queue_ids: frozenset[int] = frozenset()  # The dispatcher sets this to the queues that a payload may act on.


class SlackLink(models.Model):
    """The account that a Slack user acts as. The names are only for display."""

    team_id = models.CharField(max_length=32)
    team_name = PlainTextField(blank=True)
    slack_user_id = models.CharField(max_length=32)
    slack_name = PlainTextField(blank=True)
    user = models.ForeignKey(User, models.PROTECT, related_name="slack_links")
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team_id", "slack_user_id"], name="one_account_per_slack_user")]


class SlackLinkOffer(models.Model):
    """A one-time URL that links a Slack user to whoever confirms it."""

    digest = models.CharField(max_length=64)
    team_id = models.CharField(max_length=32)
    team_name = PlainTextField(blank=True)
    slack_user_id = models.CharField(max_length=32)
    slack_name = PlainTextField(blank=True)
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["digest"], name="slack_link_offer_digest")]
