from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("escalations", "0028_single_sign_on")]
