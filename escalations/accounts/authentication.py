"""Bearer tokens on the API, and each token's rate limit."""

import threading
import time
from dataclasses import dataclass

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from ninja.security import HttpBearer

from escalations.accounts.access import Caller, Member
from escalations.accounts.actions import tokens
from escalations.lib.long_poll import Poll
from escalations.models import Agent, Token, prepared_sql

_BURST_SECONDS = 30
_buckets: dict[str, tuple[float, float]] = {}  # By token digest: (requests left, when).
_lock = threading.Lock()


@dataclass(frozen=True, slots=True)
class Credential:
    token: Token
    caller: Caller

    @property
    def holder_key(self) -> str:
        """The same for all of a holder's tokens. Stored idempotency keys depend on this format."""
        return f"agent {self.token.agent_id}" if self.token.agent_id else f"user {self.token.user_id}"


class ApiRequest(HttpRequest):
    auth: Credential


def require_agent(request: ApiRequest) -> Agent:
    if not isinstance(request.auth.caller, Agent):
        raise PermissionDenied("This call needs an agent's token.")
    return request.auth.caller


def require_member(request: ApiRequest) -> Member:
    if not isinstance(request.auth.caller, Member):
        raise PermissionDenied("This call needs a person's token.")
    return request.auth.caller


class Bearer(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Credential | None:
        found = prepared_sql.find_token(Token.hash_secret(token.strip()))
        if found is None or (found.user and not found.user.is_active):
            return None
        poll = Poll.from_request(request)
        poll.token_id = found.pk
        if poll.is_first_call:
            check_rate_limit(found.digest)
        tokens.record_use(found)
        if found.agent:
            return Credential(found, found.agent)
        return Credential(found, Member(found.user)) if found.user else None


class TooManyRequests(Exception):
    pass


def check_rate_limit(token_digest: str) -> None:
    rate = settings.RATE_LIMIT
    if not rate:
        return
    with _lock:
        now = time.monotonic()
        capacity = rate * _BURST_SECONDS
        left, updated = _buckets.get(token_digest, (capacity, now))
        left = min(capacity, left + (now - updated) * rate)
        _buckets[token_digest] = (left - 1 if left >= 1 else left, now)
    if left < 1:
        raise TooManyRequests(f"This token is over its limit of {rate:g} requests a second (AGENCY_RATE_LIMIT).")
