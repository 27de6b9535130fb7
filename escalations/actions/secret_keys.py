"""Which secret key a database is used with. The newest event's signature tells."""

from django.db import transaction

from escalations.actions import events
from escalations.models import Actor, Event, signatures


def is_the_databases_own() -> bool:
    newest = Event.objects.order_by("-pk").values_list("signature", flat=True).first()
    return not (newest and signatures.is_from_another_key(newest))


@transaction.atomic
def adopt() -> None:
    """From now on the database is used with this process's key."""
    events.record("secret_key.adopted", Actor.command(), None)


def adopt_if_first() -> None:
    """So that a second machine with a key of its own is noticed before either has written anything."""
    if not Event.objects.exists():
        adopt()
