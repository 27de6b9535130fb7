import django.db.models.deletion
from django.db import migrations, models

import escalations.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("escalations", "0023_attachments"),
    ]

    operations = [
        # The column keeps its name, its type and its rows.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameField(model_name="transcript", old_name="content", new_name="text"),
                migrations.AlterField(
                    model_name="transcript", name="text", field=models.TextField(db_column="content")
                ),
            ],
        ),
        migrations.AddField(
            model_name="transcript",
            name="chunk_ids",
            field=escalations.models.fields.DocumentField(null=True),
        ),
        migrations.CreateModel(
            name="TranscriptChunk",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=32)),
                ("text", models.TextField()),
                (
                    "task",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="transcript_chunks",
                        to="escalations.task",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("task", "digest"), name="chunk_digest_in_task")],
            },
        ),
    ]
