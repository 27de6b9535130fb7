"""Indexes approvals, and restarts the rollups of escalations, which now count approvals' outcomes separately."""

from typing import Any

from django.db import migrations, models


def _recount(apps: Any, editor: Any) -> None:
    # Insights ignores the blocks beyond the progress, and the duty replaces each one.
    apps.get_model("escalations", "RollupProgress").objects.filter(source="escalations").update(blocks=0)


class Migration(migrations.Migration):
    dependencies = [("escalations", "0010_channel_busy_since")]
    operations = [
        migrations.AddIndex(
            "escalation",
            models.Index(
                fields=["queue", "created_at", "id"], condition=models.Q(kind="approval"), name="approval_by_queue"
            ),
        ),
        migrations.RunPython(_recount),
    ]
