from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("escalations", "0026_via_slack")]
