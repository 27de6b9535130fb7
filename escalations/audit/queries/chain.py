"""The chain and its events, exactly as they are stored."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from escalations.events.signatures import CHAIN_START, SignedFields, is_signed
from escalations.events.types import EventType
from escalations.lib.exceptions import Invalid
from escalations.models import Event
from escalations.models.audit import Seal


@dataclass(frozen=True, slots=True)
class Head:
    """A point in the chain. Its digest covers every event up to there."""

    position: int = 0
    digest: str = CHAIN_START

    def __str__(self) -> str:
        return f"{self.position}:{self.digest}"

    @classmethod
    def parse(cls, text: str) -> "Head":
        """Parse a head, ignoring any text around it."""
        if not (match := re.search(r"\b([0-9]{1,18}):([0-9a-f]{64})\b", text.lower())):
            raise Invalid.at("/head", "A head is a number, a colon and 64 hexadecimal digits, as a check printed it.")
        return cls(int(match[1]), match[2])


class StoredEvent(NamedTuple):
    pk: int
    fields: SignedFields
    signature: str


def head() -> Head:
    last = Seal.objects.order_by("-position").values_list("position", "digest").first()
    return Head(*last) if last else Head()


def head_before_current_key() -> Head:
    """The head just before the current secret key replaced a lost one."""
    for event in load_events(Event.objects.filter(type=EventType.SECRET_KEY_ADOPTED).order_by("pk")):
        if adopts_this_key(event) and (seal := Seal.objects.filter(event=event.pk).first()):
            before = Seal.objects.filter(position=seal.position - 1).values_list("position", "digest").first()
            return Head(*before) if before else Head()
    return Head()


def adopts_this_key(event: StoredEvent) -> bool:
    return event.fields.type == EventType.SECRET_KEY_ADOPTED and is_signed(event.fields, event.signature)


def load_events(events: QuerySet[Event]) -> list[StoredEvent]:
    rows = events.annotate(data_text=Cast("data", TextField()))
    return [
        StoredEvent(pk, SignedFields._make(fields), signature)
        for pk, signature, *fields in rows.values_list("pk", "signature", *SignedFields._fields)
    ]
