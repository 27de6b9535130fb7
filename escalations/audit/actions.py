"""Seal events into the chain, in the order in which they become visible."""

from django.db import IntegrityError, transaction
from django.db.models import Exists, Max, OuterRef, QuerySet

from escalations.audit.queries import chain
from escalations.events import signatures
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.lib.pacing import Pacer
from escalations.models import Actor, Event
from escalations.models.audit import ChainEnd, Seal

_BATCH = 200  # Small, because on SQLite storing a batch blocks reports.
# On PostgreSQL an event can commit after others with higher ids. `seal_stragglers` finds any beyond this.
_LOOK_BACK = 5_000
_LOOK_BACK_STEP = 1_000


def seal_events() -> None:
    start = (Seal.objects.aggregate(last=Max("event"))["last"] or 0) - _LOOK_BACK
    # One transaction, such as the claim of a huge incident, can hold more events than that.
    while start > 0 and _unsealed().filter(pk__gt=start - _LOOK_BACK_STEP, pk__lte=start).exists():
        start -= _LOOK_BACK_STEP
    _seal_after(start)


def seal_stragglers() -> None:
    _seal_after(0)


def _seal_after(event_id: int) -> None:
    pace = Pacer()
    while True:
        # Read the head first: if another sealer moves it meanwhile, the positions below collide.
        head = chain.head()
        if not (events := chain.load_events(_unsealed().filter(pk__gt=event_id).order_by("pk")[:_BATCH])):
            return
        seals = []
        digest = head.digest
        for position, event in enumerate(events, head.position + 1):
            pace()
            digest = signatures.link(digest, position, *event)
            seals.append(Seal(position=position, event_id=event.pk, digest=digest))
        try:
            with transaction.atomic():
                Seal.objects.bulk_create(seals)
                _move_end(head, seals[-1], events)
        except IntegrityError:
            return
        if len(events) < _BATCH:
            return
        event_id = events[-1].pk


def _unsealed() -> QuerySet[Event]:
    return Event.objects.filter(~Exists(Seal.objects.filter(event=OuterRef("pk"))))


def _move_end(head: chain.Head, last: Seal, events: list[chain.StoredEvent]) -> None:
    """Move the end marker only if it is valid, or sealing would hide a truncation. A new secret key resets it."""
    signature = signatures.end(last.position, last.digest)
    end = {"position": last.position, "event_id": last.event_id, "signature": signature}
    if ChainEnd.objects.filter(signature=signatures.end(head.position, head.digest)).update(**end):
        return
    marker = ChainEnd.objects.first()
    if marker is None and head.position == 0:
        ChainEnd.objects.create(pk=1, **end)
    elif marker and signatures.is_from_another_key(marker.signature) and any(map(chain.adopts_this_key, events)):
        ChainEnd.objects.update(**end)


def secret_key_matches() -> bool:
    newest = Event.objects.order_by("-pk").values_list("signature", flat=True).first()
    return not (newest and signatures.is_from_another_key(newest))


@transaction.atomic
def adopt_secret_key() -> None:
    """Record that the database now uses this process's key."""
    record_event(EventType.SECRET_KEY_ADOPTED, Actor.command(), None)


def adopt_secret_key_if_first() -> None:
    """Adopt the key in an empty log, to detect a second machine's different key before either writes."""
    if not Event.objects.exists():
        adopt_secret_key()
