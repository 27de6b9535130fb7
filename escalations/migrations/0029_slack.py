import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import escalations.clock
import escalations.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("escalations", "0028_single_sign_on"),
    ]

    operations = [
        migrations.CreateModel(
            name="SlackApp",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("team_id", models.CharField(max_length=32)),
                ("team_name", escalations.models.fields.PlainTextField()),
                ("app_id", models.CharField(max_length=32)),
                ("bot_name", escalations.models.fields.PlainTextField()),
                ("socket_mode", models.BooleanField(default=False)),
                ("bot_token", escalations.models.fields.EncryptedTextField()),
                ("signing_secret", escalations.models.fields.EncryptedTextField(blank=True)),
                ("app_token", escalations.models.fields.EncryptedTextField(blank=True)),
                ("saved_at", models.DateTimeField(default=escalations.clock.now)),
                ("last_click_at", models.DateTimeField(null=True)),
                ("next_update_at", models.DateTimeField(default=escalations.clock.now)),
                ("lease", models.UUIDField(null=True)),
                ("leased_until", models.DateTimeField(null=True)),
                ("connected", models.BooleanField(default=False)),
                ("problem", escalations.models.fields.PlainTextField(blank=True)),
                (
                    "queue",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="slack_app", to="escalations.queue"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SlackLinkOffer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64)),
                ("team_id", models.CharField(max_length=32)),
                ("team_name", escalations.models.fields.PlainTextField(blank=True)),
                ("slack_user_id", models.CharField(max_length=32)),
                ("slack_name", escalations.models.fields.PlainTextField(blank=True)),
                ("expires_at", models.DateTimeField()),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("digest",), name="slack_link_offer_digest")],
            },
        ),
        migrations.CreateModel(
            name="SlackLink",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("team_id", models.CharField(max_length=32)),
                ("team_name", escalations.models.fields.PlainTextField(blank=True)),
                ("slack_user_id", models.CharField(max_length=32)),
                ("slack_name", escalations.models.fields.PlainTextField(blank=True)),
                ("created_at", models.DateTimeField(default=escalations.clock.now)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="slack_links",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("team_id", "slack_user_id"), name="one_account_per_slack_user")
                ],
            },
        ),
        migrations.CreateModel(
            name="SlackMessage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("app_id", models.CharField(max_length=32)),
                ("conversation", models.CharField(max_length=32)),
                ("ts", models.CharField(max_length=32)),
                ("digest", models.CharField(blank=True, max_length=64)),
                ("due_at", models.DateTimeField(default=escalations.clock.now, null=True)),
                ("revision", models.PositiveBigIntegerField(default=0)),
                ("tries", models.PositiveIntegerField(default=0)),
                (
                    "channel",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="escalations.channel",
                    ),
                ),
                (
                    "escalation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="escalations.escalation",
                    ),
                ),
                (
                    "message",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="escalations.message",
                    ),
                ),
                (
                    "paging",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="escalations.paging"
                    ),
                ),
                (
                    "queue",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="escalations.queue",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("due_at__isnull", False)),
                        fields=["queue", "due_at"],
                        name="slack_message_due",
                    )
                ],
            },
        ),
    ]
