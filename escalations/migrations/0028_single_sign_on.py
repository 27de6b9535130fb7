from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("escalations", "0027_approvers")]
