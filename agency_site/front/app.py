import asyncio
import gc
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.urls import get_resolver

from agency_site.front.bridge import Bridge, Exchange, Message, Receive, Response, Send
from agency_site.front.listener import Listener
from agency_site.front.parked import ParkedPolls
from agency_site.front.polls import LongPolls, is_poll
from agency_site.logs.requests import PROBES, Trace
from escalations import duties
from escalations.api import problems
from escalations.lib.long_poll import ENVIRON_KEY, Poll


class Front:
    def __init__(self, django: Callable[..., Any]) -> None:
        # Two pools, so that slow pages and exports never keep an agent waiting.
        self._api = Bridge(django, "api", threads=4)
        self._pages = Bridge(django, "pages", threads=4)
        self._parked = ParkedPolls()
        self._stopping = threading.Event()
        self._polls = LongPolls(self._call_poll, self._parked, self._stopping)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._lifespan(receive, send)
            return
        exchange = Exchange(scope, receive, send, Trace.begin(scope))
        try:
            if response := await self._respond(exchange):
                await exchange.finish(response)
        finally:
            exchange.trace.log(scope)

    async def _respond(self, exchange: Exchange) -> Response | None:
        body = await _read_body(exchange)
        if not isinstance(body, bytes):
            return body
        path = exchange.scope["path"]
        if is_poll(exchange):
            return await self._polls.respond(exchange)
        bridge = self._api if path.startswith(("/api/", *PROBES)) else self._pages
        return await bridge.call(exchange, body)

    async def _call_poll(self, exchange: Exchange, poll: Poll) -> Response | None:
        return await self._api.call(exchange, b"", **{ENVIRON_KEY: poll})

    async def _lifespan(self, receive: Receive, send: Send) -> None:
        await receive()
        loop = asyncio.get_running_loop()
        get_resolver().check()  # Imports every view now rather than in the first request.
        # Garbage collection pauses every thread while it walks all live objects, parked polls included.
        # With 19,000 waiting, collecting less often cuts a decision's 99th percentile from 590 ms to 350 ms.
        gc.freeze()
        gc.set_threshold(20_000, 20, 20)
        Listener(loop, self._parked, self._stopping).start()
        if not settings.BROKER_URL:
            duties.start(self._stopping)
        self._answer_polls_on_signals(loop)
        _stop_with_parent()
        await send({"type": "lifespan.startup.complete"})
        await receive()
        self._stopping.set()
        for handler in logging.getLogger().handlers:
            handler.flush()  # The server exits by its signal, which skips exit hooks.
        await send({"type": "lifespan.shutdown.complete"})

    def _answer_polls_on_signals(self, loop: asyncio.AbstractEventLoop) -> None:
        """ASGI signals shutdown only after every request has ended, which a parked poll can delay by a minute."""
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

        def stop(number: Any, frame: Any) -> None:
            self._stopping.set()
            loop.call_soon_threadsafe(self._parked.wake_all)
            if callable(previous := handlers[number]):
                previous(number, frame)

        for number in handlers:
            signal.signal(number, stop)


def _stop_with_parent() -> None:
    """A worker whose parent was killed would keep the port, and so block a restart."""

    def watch(parent: Any) -> None:
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)

    if parent := multiprocessing.parent_process():
        threading.Thread(target=watch, args=(parent,), name="parent-watch", daemon=True).start()


async def _read_body(exchange: Exchange) -> bytes | Response | None:
    """Return the body, a 413 as soon as it is known to be too large, or None if the client disconnected."""
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    if any(name == b"content-length" and int(value) > limit for name, value in exchange.scope["headers"]):
        return Response.from_django(problems.too_large())
    body = bytearray()
    while (message := await exchange.receive())["type"] == "http.request":
        body += message.get("body", b"")
        if len(body) > limit:
            return Response.from_django(problems.too_large())
        if not message.get("more_body"):
            return bytes(body)
    return None
