"""Applies `AGENCY_OUTBOUND_PROXY` to a library that calls `requests` itself, as Apprise does, and checks its redirects.

Apprise has no proxy option, and `HTTPS_PROXY` would hide each target from the guard. So this wraps the method that
every request and redirect passes through. The wrapper does nothing outside `guard_requests`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import requests
from django.conf import settings
from requests.adapters import HTTPAdapter
from urllib3.util import parse_url

from escalations.lib.outbound import guard

# After these, `requests` repeats a POST as a GET without its body. A login page would then pass for a success.
_BODY_DROPPING_REDIRECTS = (301, 302, 303)

# None outside `guard_requests`.
_any_redirect: ContextVar[bool | None] = ContextVar("any_redirect", default=None)
_original_send = HTTPAdapter.send


@contextmanager
def guard_requests(*, any_redirect: bool) -> Iterator[None]:
    """Use it inside `guard_sockets`. Unless `any_redirect`, a redirect that would drop the body is an error."""
    HTTPAdapter.send = _send  # type: ignore[assignment]
    token = _any_redirect.set(any_redirect)
    try:
        yield
    finally:
        _any_redirect.reset(token)


def _send(adapter: HTTPAdapter, request: requests.PreparedRequest, *args: Any, **options: Any) -> requests.Response:
    if (any_redirect := _any_redirect.get()) is None:
        return _original_send(adapter, request, *args, **options)
    response = (_send_by_proxy if settings.OUTBOUND_PROXY else _original_send)(adapter, request, *args, **options)
    if request.body and response.status_code in _BODY_DROPPING_REDIRECTS and not any_redirect:
        response.close()
        guard.report_error(f"The service answered with a redirect ({response.status_code}), which drops the message.")
        raise requests.ConnectionError
    return response


def _send_by_proxy(
    adapter: HTTPAdapter, request: requests.PreparedRequest, *args: Any, **options: Any
) -> requests.Response:
    request.headers.pop("Proxy-Authorization", None)  # A redirect adds the login of a proxy in the environment.
    try:
        proxy = guard.proxy_for(parse_url(request.url or "").host or "")
    except guard.PrivateAddress as error:
        guard.report_error(str(error))
        raise requests.ConnectionError(error) from None
    options["proxies"] = {"all": proxy} if proxy else {}
    if not proxy:
        return _original_send(adapter, request, *args, **options)
    try:
        with guard.connecting_to_proxy():
            return _original_send(adapter, request, *args, **options)
    except requests.exceptions.ProxyError as error:
        cause = getattr(error.args[0], "reason", None)  # The error's own text quotes the secret URL.
        guard.report_error(f"The outbound proxy failed: {getattr(cause, 'original_error', 'no connection')}")
        raise
