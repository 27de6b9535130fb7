from django.db import models
from django.db.models import F, Q, Value
from django.db.models.functions import Coalesce, Least

from escalations import clock
from escalations.models.escalations import Escalation
from escalations.models.fields import EncryptedTextField, PlainTextField
from escalations.models.oncall import Channel, Message, Paging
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
    next_update_at = models.DateTimeField(default=clock.now)  # Paces `chat.update`, and is its sender's lease.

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


class SlackMessageQuerySet(models.QuerySet["SlackMessage"]):
    def mark_stale(self) -> None:
        """Have them redrawn. One that is already due keeps its place in line."""
        now = Value(clock.now())
        self.update(revision=F("revision") + 1, due_at=Least(Coalesce("due_at", now), now))


class SlackMessage(models.Model):
    """A posted page that is kept up to date. It holds no text, and is deleted with its paging."""

    queue = models.ForeignKey(Queue, models.PROTECT, related_name="+", db_index=False)
    paging = models.ForeignKey(Paging, models.CASCADE, related_name="+")
    escalation = models.ForeignKey(Escalation, models.PROTECT, related_name="+", db_index=False)
    channel = models.ForeignKey(Channel, models.PROTECT, related_name="+", db_index=False)
    message = models.ForeignKey(Message, models.SET_NULL, null=True, related_name="+")  # The delivery that posted it.

    app_id = models.CharField(max_length=32)  # No other app can edit it.
    conversation = models.CharField(max_length=32)
    ts = models.CharField(max_length=32)

    digest = models.CharField(max_length=64, blank=True)  # Of what Slack shows, if that is known.
    due_at = models.DateTimeField(null=True, default=clock.now)  # When to redraw it. Null while it is current.
    revision = models.PositiveBigIntegerField(default=0)  # Tells a redraw that it went stale again meanwhile.
    tries = models.PositiveIntegerField(default=0)

    objects = SlackMessageQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["queue", "due_at"], condition=Q(due_at__isnull=False), name="slack_message_due")
        ]
