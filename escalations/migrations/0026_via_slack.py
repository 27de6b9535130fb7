from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("escalations", "0025_task_has_attached"),
    ]

    operations = [
        migrations.AlterField(
            model_name="decision",
            name="via",
            field=models.CharField(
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
    ]
