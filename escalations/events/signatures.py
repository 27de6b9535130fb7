"""Sign events, and the chain of them, with the secret key."""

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
# The lengths of a signature's three parts, in hex digits.
_KEY_ID = 8
_NONCE = 16
_MAC = 32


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
    """Sign an unsaved event; one without a signature counts as forged. The nonce exposes a copied row."""
    columns = [getattr(event, name) for name in SignedFields._fields[:-1]]
    fields = SignedFields._make([*columns, codec.dumps(event.data)])
    event.signature = _signature(fields, secrets.token_hex(_NONCE // 2))
    return event


def is_signed(fields: SignedFields, signature: str) -> bool:
    return signature == _signature(fields, signature[_KEY_ID : _KEY_ID + _NONCE])


def is_from_another_key(signature: str) -> bool:
    return len(signature) == _KEY_ID + _NONCE + _MAC and not signature.startswith(_mac("key")[:_KEY_ID])


def link(previous: str, position: int, event_id: int, fields: SignedFields, signature: str) -> str:
    return _mac("link", previous, position, event_id, signature, *fields)


def end(position: int, digest: str) -> str:
    """Sign the chain's end, in the format that `is_from_another_key` expects."""
    return _mac("key")[:_KEY_ID] + _mac("end", position, digest)[: _NONCE + _MAC]


def _signature(fields: SignedFields, nonce: str) -> str:
    return _mac("key")[:_KEY_ID] + nonce + _mac("event", nonce, *fields)[:_MAC]


def _mac(*parts: object) -> str:
    message = codec.dumps([storable(part) if isinstance(part, str) else part for part in parts])
    return hmac.digest(_key(settings.SECRET_KEY), message.encode(), "sha256").hex()


@cache
def _key(secret: str) -> bytes:
    return hashlib.sha256(f"escalations.audit {secret}".encode(errors="replace")).digest()
