import asyncio
import gc
import logging
import multiprocessing
import os
import re
import signal
import threading
import time
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.urls import get_resolver

from agency_site.front.bridge import Bridge, Exchange, Message, Receive, Response, Send
from agency_site.front.listener import RECHECK_SECONDS, Listener
from agency_site.front.parked import ParkedPolls
from agency_site.logs.requests import PROBES, Trace
from escalations import duties
from escalations.api import problems
from escalations.events import wakeups
from escalations.lib.api import problem_response
from escalations.lib.long_poll import ENVIRON_KEY, Poll

_POLL = re.compile(r"/api/v1/(?:escalations/([^/]+)/decision|inbox)/?")


class Front:
    def __init__(self, django: Callable[..., Any]) -> None:
        # Two pools, so that slow pages and exports never keep an agent waiting.
        self._api = Bridge(django, "api", threads=4)
        self._pages = Bridge(django, "pages", threads=4)
        self._parked = ParkedPolls()
        self._stopping = threading.Event()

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
        if exchange.scope["method"] == "GET" and (poll := _POLL.fullmatch(path)):
            return await self._long_poll(exchange, poll[1] or wakeups.INBOX)
        bridge = self._api if path.startswith(("/api/", *PROBES)) else self._pages
        return await bridge.call(exchange, body)

    async def _long_poll(self, exchange: Exchange, topic: str) -> Response | None:
        poll = Poll()
        started = time.monotonic()
        # Subscribe before calling the view, or a decision in between would be missed.
        with self._parked.subscribe(topic) as wakeup:
            hang_up = asyncio.ensure_future(exchange.receive())
            hang_up.add_done_callback(lambda _: wakeup.set())
            try:
                while True:
                    response = await self._api.call(exchange, b"", **{ENVIRON_KEY: poll})
                    if not poll.park_seconds or poll.hung_up or self._stopping.is_set():
                        return response
                    if self._parked.by_token[poll.token_id] >= settings.MAX_PARKED_POLLS:
                        return _too_many_polls()
                    woken = await self._parked.park(wakeup, poll.park_seconds, poll.token_id)
                    # Skipping the second call cuts a decision's 99th percentile by 40% with 19,000 waiting.
                    # A short wait can't skip it: it may end before the listener's recheck catches a lost wake-up.
                    unchanged = poll.is_final and not woken and poll.park_seconds > RECHECK_SECONDS
                    if unchanged or self._stopping.is_set():
                        return response  # "Still open": the agent polls again, here or elsewhere.
                    wakeup.clear()
                    poll = Poll(waited=time.monotonic() - started, hung_up=hang_up.done())
            finally:
                hang_up.cancel()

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


def _too_many_polls() -> Response:
    limit = settings.MAX_PARKED_POLLS
    detail = f"This token already has its limit of {limit:,.0f} waiting polls (AGENCY_MAX_PARKED_POLLS)."
    return Response.from_django(problem_response(429, detail, retry_after=5))
