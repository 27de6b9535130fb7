"""Does a POST at most once for each `Idempotency-Key`."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction

from escalations.documents import codec
from escalations.models import Escalation, IdempotencyRecord, tables
from escalations.refusals import Invalid


@dataclass(frozen=True, slots=True)
class Key:
    scope: str
    request_digest: str

    @classmethod
    def of(cls, key: str, caller: str, path: str, body: Any) -> "Key":
        # An agent that retries may have a longer transcript by then.
        if isinstance(body, dict):
            body = {name: value for name, value in body.items() if name != "transcript"}
        return cls(codec.digest([caller, path, key]), hashlib.sha256(codec.canonical(body).encode()).hexdigest())


@dataclass(frozen=True, slots=True)
class Receipt:
    """What a POST answered, apart from its escalation's current state."""

    status: int
    answer: dict[str, Any] = field(default_factory=dict)
    escalation: Escalation | None = None
    task_id: int | None = None


def recall(key: Key | None) -> Receipt | None:
    record = IdempotencyRecord.objects.filter(scope=key.scope).first() if key else None
    return _repeat(record, key) if record and key else None


def once(key: Key | None, act: Callable[[], Receipt]) -> Receipt:
    if key is None:
        return act()
    with transaction.atomic():
        # The key goes in first: a twin that arrives meanwhile waits at its unique index, then finds this answer.
        record = IdempotencyRecord(scope=key.scope, request_digest=key.request_digest)
        if not tables.insert(record, unless_taken=True):
            return _repeat(IdempotencyRecord.objects.get(scope=key.scope), key)
        receipt = act()
        record.status, record.answer, record.escalation = receipt.status, receipt.answer, receipt.escalation
        record.task_id = receipt.escalation.task_id if receipt.escalation else receipt.task_id
        tables.update(record, "status", "answer", "escalation", "task")
        return receipt


def _repeat(record: IdempotencyRecord, key: Key) -> Receipt:
    if record.request_digest != key.request_digest:
        raise Invalid.at(
            "", "This Idempotency-Key was already used with another body. Use a new key for a new request."
        )
    return Receipt(record.status, record.answer, record.escalation, record.task_id)
