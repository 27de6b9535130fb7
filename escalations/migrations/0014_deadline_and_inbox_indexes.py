from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("escalations", "0013_login_addresses"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="escalation",
            name="escalation_desk",
        ),
        migrations.RemoveIndex(
            model_name="escalation",
            name="due_deadline_at",
        ),
        migrations.RemoveIndex(
            model_name="escalation",
            name="due_held_until",
        ),
        migrations.AddIndex(
            model_name="escalation",
            index=models.Index(
                condition=models.Q(("state", "open")),
                fields=[
                    "queue",
                    "fingerprint",
                    "waiting_on",
                    "severity",
                    "created_at",
                    "deadline_at",
                    "held_until",
                    "snoozed_until",
                    "claim_expires_at",
                    "claimed_by",
                    "assigned_to",
                    "agent",
                    "kind",
                    "reason",
                    "state",
                    "id",
                ],
                name="escalation_desk",
            ),
        ),
        migrations.AddIndex(
            model_name="escalation",
            index=models.Index(
                condition=models.Q(("state", "open"), ("waiting_on_until__isnull", False)),
                fields=["waiting_on", "-severity", "created_at", "id"],
                name="escalation_inbox",
            ),
        ),
        migrations.AddIndex(
            model_name="escalation",
            index=models.Index(
                condition=models.Q(("state", "open"), ("deadline_at__isnull", False)),
                fields=["queue", "deadline_at"],
                name="due_deadline_at",
            ),
        ),
        migrations.AddIndex(
            model_name="escalation",
            index=models.Index(
                condition=models.Q(("state", "open"), ("held_until__isnull", False)),
                fields=["queue", "held_until"],
                name="due_held_until",
            ),
        ),
    ]
