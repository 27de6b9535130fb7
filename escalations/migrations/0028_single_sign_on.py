import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import escalations.clock
import escalations.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("escalations", "0027_approvers"),
    ]

    operations = [
        migrations.CreateModel(
            name="MappedRole",
            fields=[
                (
                    "membership",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="mapped_role",
                        serialize=False,
                        to="escalations.membership",
                    ),
                ),
                (
                    "manual_role",
                    models.CharField(
                        blank=True,
                        choices=[("auditor", "Auditor"), ("operator", "Operator"), ("admin", "Admin")],
                        max_length=10,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PasswordsOff",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("issuer", escalations.models.fields.PlainTextField()),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("issuer",), name="passwords_off_issuer")],
            },
        ),
        migrations.CreateModel(
            name="GroupMapping",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("claim", escalations.models.fields.PlainTextField()),
                ("group", escalations.models.fields.PlainTextField()),
                (
                    "role",
                    models.CharField(
                        choices=[("auditor", "Auditor"), ("operator", "Operator"), ("admin", "Admin")], max_length=10
                    ),
                ),
                (
                    "queue",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="group_mappings",
                        to="escalations.queue",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("queue", "claim", "group"), name="one_role_per_group")],
            },
        ),
        migrations.CreateModel(
            name="Identity",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("issuer", escalations.models.fields.PlainTextField()),
                ("subject", escalations.models.fields.PlainTextField()),
                ("label", escalations.models.fields.PlainTextField()),
                ("created_at", models.DateTimeField(default=escalations.clock.now)),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="identities",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("issuer", "subject"), name="one_user_per_identity"),
                    models.UniqueConstraint(fields=("user", "issuer"), name="one_identity_per_issuer"),
                ],
            },
        ),
    ]
