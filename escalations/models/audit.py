from django.db import models

from escalations.models.events import Event


class Seal(models.Model):
    """One link of the chain. Its primary key keeps two sealers from forking it."""

    position = models.BigIntegerField(primary_key=True)
    # No foreign key in the database: a seal outlives its event, which reveals a removal.
    event = models.OneToOneField(Event, models.DO_NOTHING, db_constraint=False, related_name="seal")
    digest = models.CharField(max_length=64)


class ChainEnd(models.Model):
    """A single signed row that names the last seal. It reveals truncation, as any prefix of a chain is valid."""

    position = models.BigIntegerField()
    event_id = models.BigIntegerField()
    signature = models.CharField(max_length=56)
