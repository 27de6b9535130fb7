from typing import Any

from django.db import migrations, models
from django.db.models import Exists, F, OuterRef, Q


def _fill_in(apps: Any, schema_editor: Any) -> None:
    """Keep today's claims in force, and have the worker check which open pagings have reached anyone."""
    claimed = apps.get_model("escalations", "Escalation").objects.filter(state="open", claim_expires_at__isnull=False)
    claimed.update(claimed_severity=F("severity"))
    notified = Exists(apps.get_model("escalations", "Notification").objects.filter(paging=OuterRef("pk"), is_news=True))
    active = apps.get_model("escalations", "Paging").objects.filter(state="active")
    active.filter(notified | Q(steps_taken=0, severity__gt=1)).update(is_unconfirmed=True)
    # In a queue without channels or policies, 1.0.0 started no paging even for a high or critical escalation.
    severe = apps.get_model("escalations", "Escalation").objects.filter(state="open", severity__gt=2)
    StalePaging = apps.get_model("escalations", "StalePaging")
    StalePaging.objects.bulk_create(
        StalePaging(queue_id=queue_id, key=(kind == "failure" and fingerprint) or public_id, severity=severity)
        for queue_id, kind, fingerprint, public_id, severity in severe.values_list(
            "queue", "kind", "fingerprint", "public_id", "severity"
        )
    )


class Migration(migrations.Migration):
    dependencies = [
        ("escalations", "0007_keep_follow_ups"),
    ]

    operations = [
        migrations.AddField(
            model_name="escalation",
            name="claimed_severity",
            field=models.PositiveSmallIntegerField(
                choices=[(1, "low"), (2, "normal"), (3, "high"), (4, "critical")], null=True
            ),
        ),
        migrations.AddField(
            model_name="notification",
            name="alert",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="paging",
            name="alert",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="paging",
            name="is_unconfirmed",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="paging",
            name="paged_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="stalepaging",
            name="failed_again",
            field=models.BooleanField(default=False),
        ),
        migrations.AddIndex(
            model_name="paging",
            index=models.Index(
                condition=models.Q(("is_unconfirmed", True)), fields=["queue", "id"], name="paging_unconfirmed"
            ),
        ),
        migrations.RunPython(_fill_in, migrations.RunPython.noop),
    ]
