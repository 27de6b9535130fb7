"""One request and its response, as the front sees them."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, MutableMapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpResponse, StreamingHttpResponse

from agency_site.front.callers import Caller
from agency_site.logs import requests

Message = MutableMapping[str, Any]
Send = Callable[[Message], Awaitable[None]]
Receive = Callable[[], Awaitable[Message]]

MIN_BYTES_A_SECOND = 10_000
_SLICE_BYTES = 256 << 10


class HungUp(Exception):
    """The client has gone."""


class TooSlow(Exception):
    """The body stalled, or arrived at less than the minimum rate."""


@dataclass(slots=True)
class Response:
    status: int
    headers: list[tuple[bytes, bytes]]
    body: bytes = b""
    stream: StreamingHttpResponse | None = None  # In place of the body.

    @classmethod
    def from_django(cls, response: HttpResponse) -> "Response":
        return cls(response.status_code, encode_headers(response.items()), response.content)


@dataclass
class Exchange:
    scope: Message
    receive: Receive
    send: Send
    trace: requests.Trace
    caller: Caller
    body: bytearray = field(default_factory=bytearray)
    has_whole_body: bool = False
    _has_stalled: bool = False

    @cached_property
    def hang_up(self) -> asyncio.Future[Message]:
        """Done once the client has gone or the response is sent. Read the body first."""
        return asyncio.ensure_future(self.receive())

    @property
    def declared_length(self) -> int:
        return next((int(value) for name, value in self.scope["headers"] if name == b"content-length"), 0)

    async def read_body(self, up_to: int) -> None:
        """Read until the body ends, or is longer than `up_to`."""
        now = asyncio.get_running_loop().time
        deadline = now() + settings.BODY_TIMEOUT_SECONDS
        while not self.has_whole_body and len(self.body) <= up_to:
            try:
                async with asyncio.timeout_at(deadline):
                    message = await self.receive()
            except TimeoutError:
                self._has_stalled = True
                raise TooSlow from None
            if message["type"] != "http.request":
                raise HungUp
            self.body += message["body"]
            self.has_whole_body = not message.get("more_body")
            # Each piece buys more time, but none can be saved up.
            deadline = min(deadline + len(message["body"]) / MIN_BYTES_A_SECOND, now() + settings.BODY_TIMEOUT_SECONDS)
        if len(self.body) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            raise RequestDataTooBig

    async def start(self, response: Response) -> None:
        self.trace.status = response.status
        headers = [*response.headers, (requests.HEADER, self.trace.id.encode())]
        await self.send({"type": "http.response.start", "status": response.status, "headers": headers})

    async def finish(self, response: Response) -> None:
        if not any(name == b"content-length" for name, _ in response.headers):
            response.headers.append((b"content-length", b"%d" % len(response.body)))
        if not self.has_whole_body:
            response.headers.append((b"connection", b"close"))
        await self.start(response)
        await self.write(response.body, more=not self.has_whole_body)
        if not self.has_whole_body:
            await self._discard_body()
            await self.write(b"", more=False)

    async def write(self, content: bytes, *, more: bool) -> None:
        """Send in slices, so that this returns only once the client has read most of it."""
        for start in range(0, len(content) or 1, _SLICE_BYTES):
            end = start + _SLICE_BYTES
            more_body = more or end < len(content)
            await self.send({"type": "http.response.body", "body": content[start:end], "more_body": more_body})

    async def _discard_body(self) -> None:
        """Closing a connection with unread data resets it, and a client that is still sending would lose the answer."""
        self.body.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(settings.BODY_TIMEOUT_SECONDS):
                while not self._has_stalled and (await self.receive()).get("more_body"):
                    pass


def encode_headers(headers: Iterable[tuple[str, str]]) -> list[tuple[bytes, bytes]]:
    return [(name.lower().encode("latin-1"), value.strip().encode("latin-1")) for name, value in headers]
