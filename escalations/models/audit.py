"""The chain of seals, the search index, retention, and the counts behind the insights."""

from django.db import models

from escalations.models.events import Event


class Seal(models.Model):
    """One link of the chain. Its primary key keeps two sealers from forking it."""

    position = models.BigIntegerField(primary_key=True)
    # No foreign key in the database: a seal outlives its event, which is how a removal shows.
    event = models.OneToOneField(Event, models.DO_NOTHING, db_constraint=False, related_name="seal")
    digest = models.CharField(max_length=64)


class ChainEnd(models.Model):
    """One signed row that names the last seal. Any beginning of a chain is a good chain, so only this shows a cut."""

    position = models.BigIntegerField()
    event_id = models.BigIntegerField()
    signature = models.CharField(max_length=56)
