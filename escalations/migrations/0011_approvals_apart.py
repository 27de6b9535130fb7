"""Indexes approvals, marks those approved with edits, and restarts the rollups, which now count them separately."""

from typing import Any

from django.db import migrations, models

from escalations.cases.briefs import get_call, is_same_call


def _mark_edited_calls(apps: Any, editor: Any) -> None:
    escalations = apps.get_model("escalations", "Escalation").objects
    approved = escalations.filter(kind="approval", decision__action="resubmit")
    for pk, asked, decided in approved.values_list("pk", "brief__content", "decision__brief__content").iterator(100):
        if get_call(asked):  # Otherwise it was erased, and the answer is unknown.
            escalations.filter(pk=pk).update(call_edited=not is_same_call(asked, decided))


def _recount(apps: Any, editor: Any) -> None:
    # Insights ignores the blocks beyond the progress, and the duty replaces each one.
    apps.get_model("escalations", "RollupProgress").objects.filter(source="escalations").update(blocks=0)


class Migration(migrations.Migration):
    dependencies = [("escalations", "0010_channel_busy_since")]
    operations = [
        migrations.AddField("escalation", "call_edited", models.BooleanField(null=True)),
        migrations.AddIndex(
            "escalation",
            models.Index(
                fields=["queue", "created_at", "id"], condition=models.Q(kind="approval"), name="approval_by_queue"
            ),
        ),
        migrations.RunPython(_mark_edited_calls),
        migrations.RunPython(_recount),
    ]
