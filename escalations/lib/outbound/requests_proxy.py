"""Applies `AGENCY_OUTBOUND_PROXY` to a library that calls `requests` itself, as Apprise does.

Apprise has no proxy option, and `HTTPS_PROXY` would hide each target from the guard. So this wraps the method that
every request and redirect passes through. The wrapper does nothing outside `use_proxy`.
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

_active = ContextVar("active", default=False)
_original_send = HTTPAdapter.send


@contextmanager
def use_proxy() -> Iterator[None]:
    """Send the block's requests through the proxy, if one is set. Use it inside `guard_sockets`."""
    if settings.OUTBOUND_PROXY:
        HTTPAdapter.send = _send  # type: ignore[assignment]
    token = _active.set(bool(settings.OUTBOUND_PROXY))
    try:
        yield
    finally:
        _active.reset(token)


def _send(adapter: HTTPAdapter, request: requests.PreparedRequest, *args: Any, **options: Any) -> requests.Response:
    if not _active.get():
        return _original_send(adapter, request, *args, **options)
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
