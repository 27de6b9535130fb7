from django.db import migrations, models

import escalations.clock


class Migration(migrations.Migration):
    dependencies = [("escalations", "0007_keep_follow_ups")]

    operations = [
        migrations.AddField(
            model_name="channel",
            name="busy_since",
            field=models.DateTimeField(default=escalations.clock.now),
        ),
    ]
