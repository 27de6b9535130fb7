"""Read a POST's body, and run the POST at most once for each `Idempotency-Key`."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction

from escalations.accounts.authentication import ApiRequest
from escalations.lib.api import decompressed_body
from escalations.lib.exceptions import Invalid, InvalidJSON
from escalations.lib.json import codec, parsing
from escalations.lib.json.keys import fold_key
from escalations.models import Escalation, IdempotencyRecord, prepared_sql

MAX_KEY_LENGTH = 1_000

# A repeat may differ in these: a restarted agent can have a longer transcript, or another callback URL.
_NOT_COMPARED = {"transcript", "callback_url", "trace_id", "links", "attachments"}
_NOT_COMPARED_FOLDED = {fold_key(name) for name in _NOT_COMPARED}
# What a stored digest may lack. Release 1.0.0 left out only the transcript, and its client added no `trace_id`.
_LEFT_OUT_EARLIER = ({"transcript"}, {"transcript", "trace_id"}, _NOT_COMPARED)


@dataclass(frozen=True, slots=True)
class Key:
    scope: str
    request_digest: str
    body: Any = field(repr=False)

    @classmethod
    def for_request(cls, key: str, caller: str, path: str, body: Any) -> "Key":
        return cls(codec.digest([caller, path, key]), _digest(_compared(_without_dependency(body))), body)

    def matches(self, stored_digest: str) -> bool:
        """Whether a record is of this request, as any release of the client sends it or of the server stores it."""
        if stored_digest == self.request_digest:
            return True
        plain = _without_dependency(self.body)
        bodies = (self.body, plain, _with_other_form_of_operation(plain))
        return any(stored_digest == _digest(form) for body in bodies for form in _stored_forms(body))


def _compared(body: Any) -> Any:
    """Drop the fields that a repeat may change, in any accepted spelling, and from earlier attempts too."""

    def trim(fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if fold_key(name) not in _NOT_COMPARED_FOLDED}

    if not isinstance(body, dict):
        return body
    return {
        name: list(map(trim, value)) if isinstance(value, list) and fold_key(name) == "attempts" else value
        for name, value in trim(body).items()
    }


def _stored_forms(body: Any) -> Iterator[Any]:
    yield _compared(body)
    if isinstance(body, dict):
        for left_out in {frozenset(names & body.keys()) for names in _LEFT_OUT_EARLIER}:
            yield {name: value for name, value in body.items() if name not in left_out}


def _without_dependency(body: Any) -> Any:
    """Newer clients add `operation.dependency` to the same report."""
    match body:
        case {"operation": {"dependency": _, **operation}, **others}:
            return (others | {"operation": operation}) if operation else others
    return body


def _with_other_form_of_operation(body: Any) -> Any:
    """To add a dependency, the client turns an operation's name, or no operation, into an object."""
    match body:
        case {"operation": str(name)}:
            return body | {"operation": {"name": name}}
        case {"operation": {"name": name, **others}} if not others:
            return body | {"operation": name}
        case {"operation": {**operation}, **others} if not operation:
            return others
        case dict() if "operation" not in body:
            return body | {"operation": {}}
    return body


def _digest(body: Any) -> str:
    return hashlib.sha256(codec.canonical(body).encode()).hexdigest()


@dataclass(frozen=True, slots=True)
class SavedResponse:
    """A POST's response. The escalation is kept apart, so that a retry gets its current state."""

    status: int
    answer: dict[str, Any] = field(default_factory=dict)
    escalation: Escalation | None = None
    task_id: int | None = None
    is_repeat: bool = False


def find_response(key: Key | None) -> SavedResponse | None:
    if key and (record := IdempotencyRecord.objects.filter(scope=key.scope).first()):
        return _replay(record, key)
    return None


def run_once(key: Key | None, act: Callable[[], SavedResponse]) -> SavedResponse:
    if key is None:
        return act()
    with transaction.atomic():
        # Insert the key first: a concurrent retry blocks on the unique index, then finds this response.
        record = IdempotencyRecord(scope=key.scope, request_digest=key.request_digest)
        if not prepared_sql.insert(record, ignore_conflict=True):
            return _replay(IdempotencyRecord.objects.get(scope=key.scope), key)
        response = act()
        record.status = response.status
        record.answer = response.answer
        record.escalation = response.escalation
        record.task_id = response.escalation.task_id if response.escalation else response.task_id
        prepared_sql.update(record, "status", "answer", "escalation", "task")
        return response


def _replay(record: IdempotencyRecord, key: Key) -> SavedResponse:
    if not key.matches(record.request_digest):
        raise Invalid.at(
            "", "This Idempotency-Key was already used with another body. Use a new key for a new request."
        )
    return SavedResponse(record.status, record.answer, record.escalation, record.task_id, is_repeat=True)


@dataclass(frozen=True, slots=True)
class Body:
    value: Any
    warnings: list[str]
    key: Key | None


def read_body(request: ApiRequest, *, optional: bool = False, finite: bool = False) -> Body:
    """Parse the body as JSON, ignoring the content type: `curl -d` sends that of a form."""
    content = decompressed_body(request)
    if not content.strip():
        if not optional:
            raise InvalidJSON("The body is empty. Send a JSON object.")
        return Body({}, [], _parse_key(request, {}))
    value, warnings = parsing.parse_bytes(content, finite=finite)
    return Body(value, warnings, _parse_key(request, value))


def _parse_key(request: ApiRequest, body: Any) -> Key | None:
    key = request.META.get("HTTP_IDEMPOTENCY_KEY", "").strip()
    if len(key) > 1 and key[0] == key[-1] == '"':
        key = key[1:-1]
    if len(key) > MAX_KEY_LENGTH:
        raise Invalid.at("", f"The Idempotency-Key is over the limit of {MAX_KEY_LENGTH:,} characters.")
    return Key.for_request(key, request.auth.holder_key, request.path_info, body) if key else None
