"""What people say to each other about an escalation. No agent ever sees it."""

from django.db import models

from escalations import clock
from escalations.models.escalations import Escalation
from escalations.models.fields import PlainTextField
from escalations.models.queues import User


class Comment(models.Model):
    escalation = models.ForeignKey(Escalation, models.PROTECT, related_name="comments")
    author = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    text = PlainTextField()
    created_at = models.DateTimeField(default=clock.now)
