"""A guarded POST. It follows no redirect and ignores `HTTPS_PROXY`, since either would bypass the guard.

This uses httpcore, the layer under httpx, because it lets us choose the address, and doesn't log the secret URL.
"""

import re
import ssl
import time
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any

import httpcore
import httpx

from escalations.lib.outbound import guard
from escalations.lib.outbound.errors import DeliveryError, InvalidTarget, parse_retry_after
from escalations.lib.text import printable

CONNECT_SECONDS = 5.0
TOTAL_SECONDS = 15.0
ERROR_BODY_BYTES = 4096

_VIA_PROXY = " (through the outbound proxy)"


@dataclass(frozen=True)
class Response:
    status: int
    text: str
    retry_after: timedelta | None

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def failure(self, error_class: type[DeliveryError] = DeliveryError) -> DeliveryError:
        detail = "redirects are not followed" if 300 <= self.status < 400 else printable(self.text)
        return error_class(f"HTTP {self.status}: {detail}".removesuffix(": "), retry_after=self.retry_after)


def clean_url(text: str) -> str:
    try:
        url = httpx.URL(text)
        usable = (
            url.scheme in ("http", "https")
            and re.fullmatch(rb"[\w.:-]+", url.raw_host)
            and url.host  # Raises if it only looks like Punycode.
            and 0 < (url.port or 80) < 65536
        )
    except (httpx.InvalidURL, ValueError):
        usable = False
    if not usable or any(char.isspace() for char in text):
        raise InvalidTarget("Give a whole URL that starts with https:// or http://.")
    guard.reject_private_literal(url.host)
    return text


def get_host(url: str) -> str:
    return httpx.URL(url).netloc.decode()


def post(
    target: str,
    body: bytes,
    headers: dict[str, str] | None = None,
    *,
    seconds: float | None = None,
    read_bytes: int = 0,
) -> Response:
    """POST to the URL. Without `read_bytes`, only the start of an error response's body is read."""
    url = httpx.URL(target)
    headers = {"Host": get_host(target), "Content-Type": "application/json", "User-Agent": "Agency", **(headers or {})}
    if url.userinfo:
        headers["Authorization"] = "Basic " + b64encode(f"{url.username}:{url.password}".encode()).decode()
    proxy = None
    try:
        proxy = guard.proxy_for(url.raw_host.decode())
        # httpcore doesn't bracket an IPv6 address when it names the target to a proxy.
        host = b"[%b]" % url.raw_host if proxy and b":" in url.raw_host else url.raw_host
        core_url = httpcore.URL(scheme=url.raw_scheme, host=host, port=url.port, target=url.raw_path)
        with (
            _pool(proxy, seconds or TOTAL_SECONDS) as pool,
            pool.stream("POST", core_url, headers=list(headers.items()), content=body) as response,
        ):
            return _read(response, read_bytes)
    except guard.PrivateAddress as error:
        raise DeliveryError(str(error)) from None
    except httpcore.ProxyError as error:
        raise DeliveryError(f"The outbound proxy refused to connect to {url.host}: {printable(str(error))}") from None
    except httpcore.TimeoutException:
        raise DeliveryError(f"{url.host}{_VIA_PROXY if proxy else ''} didn't answer in time.") from None
    except (httpcore.NetworkError, httpcore.ProtocolError, OSError, UnicodeError) as error:
        raise DeliveryError(f"Couldn't reach {url.host}{_VIA_PROXY if proxy else ''}: {error}") from None


def _pool(proxy: str | None, seconds: float) -> httpcore.ConnectionPool:
    if proxy is None:
        backend = _TimedBackend(guard.permitted_addresses, seconds)
        return httpcore.ConnectionPool(ssl_context=_tls(), network_backend=backend)
    url = httpx.URL(proxy)
    return httpcore.HTTPProxy(
        httpcore.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=b"/"),
        proxy_auth=(url.username.encode(), url.password.encode()) if url.userinfo else None,
        ssl_context=_tls(),
        proxy_ssl_context=_tls() if url.scheme == "https" else None,
        network_backend=_TimedBackend(guard.resolve, seconds),  # The proxy itself may have a private address.
    )


def _read(response: httpcore.Response, read_bytes: int) -> Response:
    limit = read_bytes or (0 if response.status < 300 else ERROR_BODY_BYTES)
    body = b""
    chunks = iter(response.iter_stream())
    while len(body) < limit and (chunk := next(chunks, None)) is not None:
        body += chunk
    retry_after = parse_retry_after(httpx.Headers(response.headers).get("retry-after", ""), datetime.now(UTC))
    return Response(response.status, body[:limit].decode(errors="replace"), retry_after)


@cache
def _tls() -> ssl.SSLContext:
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise DeliveryError(f"The certificates in SSL_CERT_FILE can't be read: {error}") from None


@dataclass
class _TimedBackend(httpcore.NetworkBackend):
    """Connects only to the addresses that `resolve` returns."""

    resolve: Callable[[str], list[guard.Address]]
    seconds: float

    def connect_tcp(self, host: str, port: int, *args: Any, **kwargs: Any) -> httpcore.NetworkStream:
        deadline = time.monotonic() + self.seconds

        def connect(address: guard.Address) -> _TimedStream:
            return _TimedStream(httpcore.SyncBackend().connect_tcp(str(address), port, CONNECT_SECONDS), deadline)

        *others, last = self.resolve(host)
        for address in others[:2]:
            with suppress(httpcore.ConnectError, httpcore.ConnectTimeout):
                return connect(address)
        return connect(last)


@dataclass
class _TimedStream(httpcore.NetworkStream):
    """Applies one deadline to the whole exchange. With per-read timeouts, a trickle would never end."""

    stream: httpcore.NetworkStream
    deadline: float

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self.stream.read(max_bytes, self._time_left())

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self.stream.write(buffer, self._time_left())

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore.NetworkStream:
        self.stream = self.stream.start_tls(
            ssl_context, server_hostname and server_hostname.strip("[]"), self._time_left()
        )
        return self

    def close(self) -> None:
        self.stream.close()

    def _time_left(self) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise httpcore.ReadTimeout
        return left
