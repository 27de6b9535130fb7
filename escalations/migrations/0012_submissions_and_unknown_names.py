from typing import Any

from django.db import migrations, models
from django.utils.crypto import salted_hmac

import escalations.clock


def _digest_unknown_names(apps: Any, _: Any) -> None:
    """Version 1.0.0 stored whatever was typed as a username. The digest is LoginForm's, so lockouts go on."""
    attempts = apps.get_model("axes", "AccessAttempt").objects
    unknown = attempts.exclude(username__in=apps.get_model("escalations", "User").objects.values("username"))
    for name in set(unknown.exclude(username=None).values_list("username", flat=True)):
        digest = salted_hmac("escalations.unknown-name", name, algorithm="sha256").hexdigest()
        attempts.filter(username=name).update(username=f"unknown:{digest}")


class Migration(migrations.Migration):
    dependencies = [
        ("axes", "0009_add_session_hash"),
        ("escalations", "0011_approvals_apart"),
    ]

    operations = [
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64)),
                ("created_at", models.DateTimeField(db_index=True, default=escalations.clock.now)),
                ("receipt", models.TextField(blank=True)),
                ("secret", models.TextField(blank=True)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("digest",), name="submission_digest")],
            },
        ),
        migrations.RunPython(_digest_unknown_names, migrations.RunPython.noop),
    ]
