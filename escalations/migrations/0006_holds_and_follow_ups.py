from django.conf import settings
from django.db import migrations, models

from escalations import clock
from escalations.models.fields import DocumentField, PlainTextField


class Migration(migrations.Migration):
    dependencies = [
        ("escalations", "0005_summary_facts"),
    ]

    operations = [
        migrations.CreateModel(
            name="FollowUp",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("question", PlainTextField(blank=True)),
                ("created_at", models.DateTimeField(default=clock.now)),
            ],
        ),
        migrations.CreateModel(
            name="Hold",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "state",
                    models.CharField(
                        choices=[("held", "Held"), ("cancelled", "Cancelled"), ("draft", "Draft")],
                        default="held",
                        max_length=10,
                    ),
                ),
                (
                    "cancel_reason",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("withdrawn", "the agent withdrew the escalation"),
                            ("changed", "a later report changed the brief or the question"),
                        ],
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField(default=clock.now)),
                (
                    "action",
                    models.CharField(
                        choices=[("resolve", "Resolve"), ("resubmit", "Resubmit"), ("abort", "Abort")], max_length=10
                    ),
                ),
                ("content", DocumentField()),
                ("last_attempt_seen", models.PositiveIntegerField(null=True)),
                ("form_data", DocumentField()),
            ],
        ),
        migrations.AddField(
            model_name="escalation",
            name="held_until",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="queue",
            name="undo_seconds",
            field=models.PositiveIntegerField(default=5),
        ),
        migrations.AlterField(
            model_name="batchmember",
            name="skip_reason",
            field=models.CharField(
                blank=True,
                choices=[
                    ("approval", "An approval is always decided by itself"),
                    ("decided", "Decided meanwhile"),
                    ("withdrawn", "Withdrawn meanwhile"),
                    ("being_decided", "Someone was deciding it on its page"),
                    ("action_not_allowed", "Its agent doesn’t allow this decision"),
                    ("not_editable", "Its agent forbids amending the brief"),
                    ("patch_unfit", "The amendment doesn’t fit its brief"),
                    ("result_unfit", "The result doesn’t meet its schema"),
                    ("handoff_unfit", "It can’t be handed off to that agent"),
                ],
                max_length=20,
            ),
        ),
        migrations.AddIndex(
            model_name="escalation",
            index=models.Index(
                condition=models.Q(("state", "open"), ("held_until__isnull", False)),
                fields=["held_until"],
                name="due_held_until",
            ),
        ),
        migrations.AddField(
            model_name="followup",
            name="brief",
            field=models.ForeignKey(
                db_index=False, on_delete=models.PROTECT, related_name="+", to="escalations.briefrevision"
            ),
        ),
        migrations.AddField(
            model_name="followup",
            name="escalation",
            field=models.ForeignKey(on_delete=models.PROTECT, related_name="follow_ups", to="escalations.escalation"),
        ),
        migrations.AddField(
            model_name="decision",
            name="follow_up",
            field=models.ForeignKey(
                db_index=False, null=True, on_delete=models.PROTECT, related_name="+", to="escalations.followup"
            ),
        ),
        migrations.AddField(
            model_name="hold",
            name="author",
            field=models.ForeignKey(on_delete=models.PROTECT, related_name="holds", to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name="hold",
            name="escalation",
            field=models.ForeignKey(
                db_index=False, on_delete=models.CASCADE, related_name="holds", to="escalations.escalation"
            ),
        ),
        migrations.AddField(
            model_name="hold",
            name="follow_up",
            field=models.ForeignKey(
                db_index=False, null=True, on_delete=models.PROTECT, related_name="+", to="escalations.followup"
            ),
        ),
        migrations.AddConstraint(
            model_name="hold",
            constraint=models.UniqueConstraint(fields=("escalation", "author"), name="one_hold_per_author"),
        ),
        migrations.AddConstraint(
            model_name="hold",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "held")), fields=("escalation",), name="one_held_decision"
            ),
        ),
    ]
