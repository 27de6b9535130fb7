from django.db import migrations, models

import escalations.clock


class Migration(migrations.Migration):
    dependencies = [("escalations", "0009_record_past_shifts")]

    operations = [
        migrations.AddField(
            model_name="channel",
            name="busy_since",
            field=models.DateTimeField(default=escalations.clock.now),
        ),
    ]
