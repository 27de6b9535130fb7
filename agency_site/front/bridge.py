"""Runs Django's WSGI handler on a bounded pool of threads.

A general adapter streams both bodies through the event loop. The front already has the request body, and must be able
to hold a response back and call again, so here each request is one call on one thread.
"""

import asyncio
import io
import sys
from collections.abc import Awaitable, Callable, Iterable, MutableMapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.http import HttpResponse

from agency_site.logs import requests

Message = MutableMapping[str, Any]
Send = Callable[[Message], Awaitable[None]]
Receive = Callable[[], Awaitable[Message]]

_CHUNK = 64 << 10
_STALL_SECONDS = 60


@dataclass(slots=True)
class Response:
    status: int
    headers: list[tuple[bytes, bytes]]
    body: bytes = b""

    @classmethod
    def from_django(cls, response: HttpResponse) -> "Response":
        return cls(response.status_code, _encode_headers(response.items()), response.content)


@dataclass
class Exchange:
    scope: Message
    receive: Receive
    send: Send
    trace: requests.Trace

    @cached_property
    def hang_up(self) -> asyncio.Future[Message]:
        """Done once the client has gone or the response is sent. Read the body first."""
        return asyncio.ensure_future(self.receive())

    async def start(self, response: Response) -> None:
        self.trace.status = response.status
        headers = [*response.headers, (requests.HEADER, self.trace.id.encode())]
        await self.send({"type": "http.response.start", "status": response.status, "headers": headers})

    async def finish(self, response: Response) -> None:
        if not any(name == b"content-length" for name, _ in response.headers):
            response.headers.append((b"content-length", b"%d" % len(response.body)))
        await self.start(response)
        await self.send({"type": "http.response.body", "body": response.body})


class Bridge:
    def __init__(self, django: Callable[..., Any], name: str, threads: int) -> None:
        self._django = django
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix=name)

    async def call(self, exchange: Exchange, body: bytes, **extra: Any) -> Response | None:
        """Return Django's response, or None if it was streamed and so is already sent."""
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._pool, self._call, exchange, body, extra, loop)

    def _call(self, exchange: Exchange, body: bytes, extra: dict[str, Any], loop: Any) -> Response | None:
        response = Response(500, [])
        requests.current.set(exchange.trace)

        def start_response(status: str, headers: list[tuple[str, str]]) -> None:
            response.status = int(status[:3])
            response.headers = _encode_headers(headers)

        # Closing the result releases the database connection.
        with closing(self._django(_environ(exchange.scope, body) | extra, start_response)) as result:
            if not result.streaming or result.has_header("Content-Length"):
                response.body = b"".join(result)
                return response
            _stream(response, result, exchange, loop)
            return None


def _stream(response: Response, pieces: Iterable[bytes], exchange: Exchange, loop: Any) -> None:
    """Stream from the request's thread, which owns its database cursor."""

    def run(step: Any) -> Any:
        return asyncio.run_coroutine_threadsafe(step, loop)

    hung_up = run(exchange.receive())
    try:
        run(exchange.start(response)).result(_STALL_SECONDS)
        chunk = bytearray()
        for piece in pieces:
            chunk += piece
            if hung_up.done():
                return
            if len(chunk) >= _CHUNK:
                message = {"type": "http.response.body", "body": bytes(chunk), "more_body": True}
                run(exchange.send(message)).result(_STALL_SECONDS)
                chunk.clear()
        run(exchange.send({"type": "http.response.body", "body": bytes(chunk)})).result(_STALL_SECONDS)
    finally:
        hung_up.cancel()


def _encode_headers(headers: Iterable[tuple[str, str]]) -> list[tuple[bytes, bytes]]:
    return [(name.lower().encode("latin-1"), value.strip().encode("latin-1")) for name, value in headers]


def _environ(scope: Message, body: bytes) -> dict[str, Any]:
    host, port = scope.get("server") or ("localhost", 80)
    environ: dict[str, Any] = {
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": "",
        "PATH_INFO": scope["path"].encode().decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_NAME": host,
        "SERVER_PORT": str(port),
        "REMOTE_ADDR": scope["client"][0] if scope.get("client") else "",
        "wsgi.url_scheme": scope["scheme"],
        "wsgi.input": io.BytesIO(body),
        "wsgi.errors": sys.stderr,
    }
    for raw_name, raw_value in scope["headers"]:
        if b"_" in raw_name:  # It could pose as a header that the proxy sets.
            continue
        name = "HTTP_" + raw_name.decode("latin-1").upper().replace("-", "_")
        value = raw_value.decode("latin-1")
        if name in environ:
            value = environ[name] + ("; " if name == "HTTP_COOKIE" else ",") + value
        environ[name] = value
    environ["CONTENT_TYPE"] = environ.pop("HTTP_CONTENT_TYPE", "")
    environ["CONTENT_LENGTH"] = str(len(body))
    return environ
