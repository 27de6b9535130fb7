"""Seals events into the chain, in the order in which their transactions are seen to commit."""

from django.db import IntegrityError, transaction
from django.db.models import Exists, Max, OuterRef

from escalations.models import Event, signatures
from escalations.models.audit import Seal
from escalations.queries import chain

_BATCH = 1_000
# On PostgreSQL an event can commit after others with higher ids. `seal_stragglers` finds one that is later still.
_LOOK_BACK = 5_000


def seal() -> None:
    _seal_after((Seal.objects.aggregate(last=Max("event"))["last"] or 0) - _LOOK_BACK)


def seal_stragglers() -> None:
    _seal_after(0)


def _seal_after(event_id: int) -> None:
    while True:
        # The head is read first: if another sealer moves it meanwhile, the positions below collide with its own.
        head = chain.head()
        unsealed = Event.objects.filter(~Exists(Seal.objects.filter(event=OuterRef("pk"))), pk__gt=event_id)
        if not (events := chain.stored(unsealed.order_by("pk")[:_BATCH])):
            return
        seals, digest = [], head.digest
        for position, event in enumerate(events, head.position + 1):
            digest = signatures.link(digest, position, *event)
            seals.append(Seal(position=position, event_id=event.pk, digest=digest))
        try:
            with transaction.atomic():
                Seal.objects.bulk_create(seals)
        except IntegrityError:
            return
        if len(events) < _BATCH:
            return
        event_id = events[-1].pk
