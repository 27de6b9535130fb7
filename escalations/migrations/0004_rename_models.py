"""Renames four models. Their tables keep their names, so no SQL runs."""

from django.db import migrations, models

_NEW_NAMES = {"Cue": "StalePaging", "Notice": "Notification", "Tally": "Rollup", "TallyProgress": "RollupProgress"}


class Migration(migrations.Migration):
    dependencies = [("escalations", "0003_search_index")]
    operations = [
        *(migrations.AlterModelTable(old, f"escalations_{old.lower()}") for old in _NEW_NAMES),
        *(migrations.RenameModel(old, new) for old, new in _NEW_NAMES.items()),
        migrations.AlterField(
            "notification",
            "paging",
            models.ForeignKey("escalations.paging", models.CASCADE, related_name="notifications"),
        ),
        migrations.AlterField(
            "notification",
            "channel",
            models.ForeignKey("escalations.channel", models.PROTECT, related_name="notifications", db_index=False),
        ),
        migrations.AlterField(
            "notification",
            "message",
            models.ForeignKey("escalations.message", models.CASCADE, null=True, related_name="notifications"),
        ),
    ]
