from django.db import models


class Heartbeat(models.Model):
    """When a duty last finished, in any process, to within ten seconds."""

    duty = models.CharField(max_length=50, primary_key=True)
    at = models.DateTimeField()
