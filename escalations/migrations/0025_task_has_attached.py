from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("escalations", "0024_transcript_chunks"),
    ]

    operations = [
        migrations.AddField(model_name="task", name="has_attached", field=models.BooleanField(null=True)),
    ]
