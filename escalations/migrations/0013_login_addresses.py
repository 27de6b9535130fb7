from django.db import migrations, models

import escalations.clock


class Migration(migrations.Migration):
    dependencies = [
        ("escalations", "0012_submissions_and_unknown_names"),
    ]

    operations = [
        migrations.CreateModel(
            name="LoginAddress",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("address", models.CharField(max_length=50)),
                ("failures", models.PositiveIntegerField(default=0)),
                ("failures_expire_at", models.DateTimeField(default=escalations.clock.now)),
                ("daily_failures", models.PositiveIntegerField(default=0)),
                ("day_ends_at", models.DateTimeField(default=escalations.clock.now)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("address",), name="login_address")],
            },
        ),
    ]
