"""What the installation's secret key vouches for: each event as it is written, and the chain of them all."""

import hashlib
import hmac
import secrets
from datetime import datetime
from functools import cache
from typing import NamedTuple

from django.conf import settings

from escalations.lib.json import codec
from escalations.lib.text import storable
from escalations.models.events import Event

CHAIN_START = "0" * 64
_KEY_ID, _NONCE, _MAC = 8, 16, 32


class SignedFields(NamedTuple):
    """An event's columns, in a form that is the same on either database. `data_text` is the JSON as stored."""

    type: str
    at: datetime
    queue_id: int | None
    task_id: int | None
    escalation_id: int | None
    user_id: int | None
    actor_type: str
    actor_id: int | None
    actor_name: str
    data_text: str


def sign_event(event: Event) -> Event:
    """Before it is saved. An event without a signature counts as forged."""
    columns = (getattr(event, name) for name in SignedFields._fields[:-1])
    event.signature = sign(SignedFields._make([*columns, codec.dumps(event.data)]))
    return event


def sign(facts: SignedFields) -> str:
    """The nonce makes every signature unlike any other, so that a copied row shows."""
    return _signature(facts, secrets.token_hex(_NONCE // 2))


def is_signed(facts: SignedFields, signature: str) -> bool:
    return signature == _signature(facts, signature[_KEY_ID : _KEY_ID + _NONCE])


def is_from_another_key(signature: str) -> bool:
    return len(signature) == _KEY_ID + _NONCE + _MAC and not signature.startswith(_mac("key")[:_KEY_ID])


def link(previous: str, position: int, event_id: int, facts: SignedFields, signature: str) -> str:
    return _mac("link", previous, position, event_id, signature, *facts)


def end(position: int, digest: str) -> str:
    """Shaped like an event's signature, so that `is_from_another_key` reads it too."""
    return _mac("key")[:_KEY_ID] + _mac("end", position, digest)[: _NONCE + _MAC]


def _signature(facts: SignedFields, nonce: str) -> str:
    return _mac("key")[:_KEY_ID] + nonce + _mac("event", nonce, *facts)[:_MAC]


def _mac(*parts: object) -> str:
    message = codec.dumps([storable(part) if isinstance(part, str) else part for part in parts])
    return hmac.digest(_key(settings.SECRET_KEY), message.encode(), "sha256").hex()


@cache
def _key(secret: str) -> bytes:
    return hashlib.sha256(f"escalations.audit {secret}".encode(errors="replace")).digest()
