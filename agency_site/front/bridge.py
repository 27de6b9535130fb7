"""Runs Django's WSGI handler on a bounded pool of threads.

A general adapter streams the body and the answer through the event loop piece by piece. The front has the whole body
already, and must be able to hold an answer back and ask again, so here each request is one call on one thread.
"""

import asyncio
import io
import sys
from collections.abc import Awaitable, Callable, Iterable, MutableMapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse

from agency_site.logs import requests

Message = MutableMapping[str, Any]
Send = Callable[[Message], Awaitable[None]]
Receive = Callable[[], Awaitable[Message]]

_CHUNK = 64 << 10
_STALL_SECONDS = 60


@dataclass(slots=True)
class Answer:
    status: int
    headers: list[tuple[bytes, bytes]]
    body: bytes = b""

    @classmethod
    def of(cls, response: HttpResponse) -> "Answer":
        return cls(response.status_code, _encoded(response.items()), response.content)


@dataclass(frozen=True, slots=True)
class Exchange:
    scope: Message
    receive: Receive
    send: Send
    trace: requests.Trace

    async def start(self, answer: Answer) -> None:
        self.trace.status = answer.status
        headers = [*answer.headers, (requests.HEADER, self.trace.id.encode())]
        await self.send({"type": "http.response.start", "status": answer.status, "headers": headers})

    async def finish(self, answer: Answer) -> None:
        if not any(name == b"content-length" for name, _ in answer.headers):
            answer.headers.append((b"content-length", b"%d" % len(answer.body)))
        await self.start(answer)
        await self.send({"type": "http.response.body", "body": answer.body})


class Bridge:
    def __init__(self, django: Callable[..., Any], name: str, threads: int) -> None:
        self._django = django
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix=name)

    async def ask(self, exchange: Exchange, body: bytes, **more: Any) -> Answer | None:
        """Django's answer; or None for a streamed one, which has been sent already."""
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._pool, self._call, exchange, body, more, loop)

    def _call(self, exchange: Exchange, body: bytes, more: dict[str, Any], loop: Any) -> Answer | None:
        answer = Answer(500, [])
        requests.current.set(exchange.trace)

        def start_response(status: str, headers: list[tuple[str, str]]) -> None:
            answer.status, answer.headers = int(status[:3]), _encoded(headers)

        # Closing it is what gives the database connection back.
        with closing(self._django(_environ(exchange.scope, body) | more, start_response)) as response:
            if not response.streaming or response.has_header("Content-Length"):
                answer.body = b"".join(response)
                return answer
            _stream(answer, response, exchange, loop)
            return None


def _stream(answer: Answer, pieces: Iterable[bytes], exchange: Exchange, loop: Any) -> None:
    """On the request's own thread throughout, as its database cursor belongs to that thread."""

    def run(step: Any) -> Any:
        return asyncio.run_coroutine_threadsafe(step, loop)

    hung_up = run(exchange.receive())
    try:
        run(exchange.start(answer)).result(_STALL_SECONDS)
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


def _encoded(headers: Iterable[tuple[str, str]]) -> list[tuple[bytes, bytes]]:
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
        name, value = "HTTP_" + raw_name.decode("latin-1").upper().replace("-", "_"), raw_value.decode("latin-1")
        if name in environ:
            value = environ[name] + ("; " if name == "HTTP_COOKIE" else ",") + value
        environ[name] = value
    environ["CONTENT_TYPE"] = environ.pop("HTTP_CONTENT_TYPE", "")
    environ["CONTENT_LENGTH"] = str(len(body))
    return environ
