"""The search index."""

from django.db import models

from escalations.models.escalations import Escalation
from escalations.models.fields import PlainTextField


class SearchDocument(models.Model):
    """An escalation's masked text, as `search.words.index_text` writes it. The database indexes this table."""

    escalation = models.OneToOneField(Escalation, models.CASCADE, primary_key=True, related_name="search_document")
    opened_at = models.DateTimeField()  # A copy, so that matches can be sorted without looking each one up.
    words = PlainTextField()
    notes = PlainTextField()  # What people wrote for each other, which an agent's search leaves out.


class StaleDocument(models.Model):
    """An escalation changed after it was last indexed. There is a row for each change, so writers never contend."""

    escalation = models.ForeignKey(Escalation, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
