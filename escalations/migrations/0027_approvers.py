import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import escalations.clock
import escalations.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("escalations", "0026_via_slack"),
    ]

    operations = [
        migrations.AddField(
            model_name="escalation",
            name="approvals_required",
            field=models.PositiveSmallIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="escalation",
            name="approver_ids",
            field=escalations.models.fields.DocumentField(null=True),
        ),
        migrations.AddField(
            model_name="paging",
            name="called_ids",
            field=escalations.models.fields.DocumentField(null=True),
        ),
        migrations.AddField(
            model_name="paging",
            name="can_be_met",
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name="queue",
            name="tool_approvers",
            field=escalations.models.fields.DocumentField(null=True),
        ),
        migrations.AlterField(
            model_name="hold",
            name="cancel_reason",
            field=models.CharField(
                blank=True,
                choices=[
                    ("withdrawn", "the agent withdrew the escalation"),
                    ("changed", "a later report changed the brief or the question"),
                    ("no_role", "you may no longer approve it"),
                ],
                max_length=10,
            ),
        ),
        migrations.CreateModel(
            name="Vote",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("voter_name", escalations.models.fields.PlainTextField()),
                (
                    "via",
                    models.CharField(
                        choices=[
                            ("page", "the page"),
                            ("api", "the API"),
                            ("batch", "a batch"),
                            ("rule", "a rule"),
                            ("deadline", "the deadline"),
                            ("outage", "an outage"),
                            ("slack", "Slack"),
                        ],
                        max_length=10,
                    ),
                ),
                ("note", escalations.models.fields.PlainTextField(blank=True)),
                ("created_at", models.DateTimeField(default=escalations.clock.now)),
                ("token", models.CharField(max_length=12)),
                (
                    "action",
                    models.CharField(
                        choices=[("resolve", "Resolve"), ("resubmit", "Resubmit"), ("abort", "Abort")], max_length=10
                    ),
                ),
                ("content", escalations.models.fields.DocumentField(null=True)),
                (
                    "escalation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="votes",
                        to="escalations.escalation",
                    ),
                ),
                (
                    "voter",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("escalation", "voter"), name="one_vote_per_person")],
            },
        ),
        migrations.CreateModel(
            name="ApprovalSnooze",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("until", models.DateTimeField()),
                (
                    "escalation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="snoozes",
                        to="escalations.escalation",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("escalation", "user"), name="one_snooze_per_person")],
            },
        ),
    ]
