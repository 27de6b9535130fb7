"""Requests in and answers out.

Bodies go through `escalations.documents` rather than through pydantic, which would refuse a lone surrogate and
respell numbers. The schemas in `schemas` describe them for OpenAPI.
"""

from dataclasses import dataclass
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse

from escalations.actions.idempotency import Key
from escalations.documents import codec, reading
from escalations.models import Agent, Token
from escalations.queries.access import Caller, Member
from escalations.refusals import Invalid, Unreadable

MAX_KEY = 1_000
MAX_LIMIT = 200


@dataclass(frozen=True, slots=True)
class Credential:
    token: Token
    caller: Caller


class Request(HttpRequest):
    auth: Credential


@dataclass(frozen=True, slots=True)
class Body:
    value: Any
    warnings: list[str]
    key: Key | None


def answer(body: Any, status: int = 200, content_type: str = "application/json") -> HttpResponse:
    return HttpResponse(codec.dumps(body), status=status, content_type=content_type)


def read_body(request: Request, *, optional: bool = False, finite: bool = False) -> Body:
    """As JSON whatever the content type says, since `curl -d` calls it a form."""
    if request.body.strip():
        value, warnings = reading.read_bytes(request.body, finite=finite)
    elif optional:
        value, warnings = {}, []
    else:
        raise Unreadable("The body is empty. Send a JSON object.")
    return Body(value, warnings, _read_key(request, value))


def agent_of(request: Request) -> Agent:
    if not isinstance(request.auth.caller, Agent):
        raise PermissionDenied("This call needs an agent's token.")
    return request.auth.caller


def member_of(request: Request) -> Member:
    if not isinstance(request.auth.caller, Member):
        raise PermissionDenied("This call needs a person's token.")
    return request.auth.caller


def page_size(limit: int) -> int:
    if limit < 1:
        raise Invalid.at("/limit", f"`limit` must be from 1 to {MAX_LIMIT}.")
    return min(limit, MAX_LIMIT)


def _read_key(request: Request, body: Any) -> Key | None:
    key = request.META.get("HTTP_IDEMPOTENCY_KEY", "").strip()
    if len(key) > 1 and key[0] == key[-1] == '"':
        key = key[1:-1]
    if len(key) > MAX_KEY:
        raise Invalid.at("", f"The Idempotency-Key is over the limit of {MAX_KEY:,} characters.")
    token = request.auth.token
    caller = f"agent {token.agent_id}" if token.agent_id else f"user {token.user_id}"
    return Key.of(key, caller, request.path_info, body) if key else None
