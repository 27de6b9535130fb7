"""Slack's Web API, over Agency's own HTTP client: slack_sdk's would bypass the outbound guard."""

import json
from datetime import timedelta
from typing import Any, Protocol
from urllib.parse import urlencode

from django.conf import settings
from django.db import connection

from escalations.lib.outbound import http
from escalations.lib.outbound.errors import DeliveryError, InvalidTarget, Rejected
from escalations.lib.text import printable

_MAX_RESPONSE_BYTES = 1 << 20
_TEMPORARY = {"ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable", "request_timeout"}
_HINTS = {
    "invalid_auth": "The token is wrong. Copy it from the app's settings again.",
    "token_revoked": "The token was revoked. Install the app again, and save its new token.",
    "token_expired": "The token has expired. Agency needs an app without token rotation.",
    "account_inactive": "The app was removed from the workspace. Install it again, and save its new token.",
    "missing_scope": "The token lacks a scope.",
    "not_in_channel": "Invite the app to the channel with /invite.",
    "channel_not_found": "Check the channel's id. If the channel is private, invite the app with /invite.",
    "is_archived": "The channel is archived.",
}


class HasBotToken(Protocol):
    @property
    def bot_token(self) -> str: ...


class SlackError(DeliveryError):
    """An error that Slack reported, with Slack's code for it."""

    def __init__(self, code: str, detail: str = "", *, retry_after: timedelta | None = None) -> None:
        parts = (f"Slack answered {code}.", _HINTS.get(code), detail)
        super().__init__(printable(" ".join(filter(None, parts))), retry_after=retry_after)
        self.code = code


class SlackRejected(SlackError, Rejected):
    """The same call would fail again."""


def call(app: HasBotToken, method: str, *, timeout: float | None = None, **arguments: Any) -> dict[str, Any]:
    """Call a method as the app's bot. Raises DeliveryError."""
    if not connection.in_atomic_block:
        connection.close()  # Otherwise calls to a slow Slack would exhaust the pool that requests share.
    return call_with_token(app.bot_token, method, timeout=timeout, **arguments)


def call_with_token(token: str, method: str, *, timeout: float | None = None, **arguments: Any) -> dict[str, Any]:
    if not token:
        raise Rejected("The Slack token was saved under another secret key. Enter it again in the queue's settings.")
    # Every method takes a form, and only some take JSON.
    form = {name: _encode(value) for name, value in arguments.items() if value is not None}
    response = http.post(
        _url_of(method),
        urlencode(form, errors="replace").encode(),
        {"Authorization": f"Bearer {token}", "Content-Type": "application/x-www-form-urlencoded"},
        seconds=timeout,
        read_bytes=_MAX_RESPONSE_BYTES,
    )
    return _parse(response)


def _url_of(method: str) -> str:
    try:
        return f"{http.clean_url(settings.SLACK_API_URL).rstrip('/')}/{method}"
    except InvalidTarget as error:
        raise DeliveryError(f"AGENCY_SLACK_API_URL can't be used. {error}") from None


def _encode(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _parse(response: http.Response) -> dict[str, Any]:
    if response.status == 429:
        raise SlackError("ratelimited", retry_after=response.retry_after)
    try:
        answer = json.loads(response.text)
    except ValueError:
        answer = None
    if not response.ok or not isinstance(answer, dict) or "ok" not in answer:
        reason = f"HTTP {response.status}: that isn't an answer from Slack's API."
        raise DeliveryError(reason, retry_after=response.retry_after)
    if answer["ok"]:
        return answer
    code = str(answer.get("error", "unknown_error"))
    error_class = SlackError if code in _TEMPORARY else SlackRejected
    detail = f"It needs {answer['needed']}." if "needed" in answer else ""
    raise error_class(code, detail, retry_after=response.retry_after)
