"""The ASGI application."""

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

from agency_site.front.bridge import Answer, Bridge, Exchange, Message, Receive, Send
from agency_site.front.listener import RECHECK_SECONDS, Listener
from agency_site.front.parked import ParkedPolls
from agency_site.logs.requests import PROBES, Trace
from escalations import duties
from escalations.api import problems
from escalations.events import wakeups
from escalations.lib import long_poll
from escalations.lib.api import problem_response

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
            await self._live(receive, send)
            return
        exchange = Exchange(scope, receive, send, Trace.begin(scope))
        try:
            if answer := await self._answer(exchange):
                await exchange.finish(answer)
        finally:
            exchange.trace.log(scope)

    async def _answer(self, exchange: Exchange) -> Answer | None:
        body = await _read_body(exchange)
        if not isinstance(body, bytes):
            return body
        path = exchange.scope["path"]
        if exchange.scope["method"] == "GET" and (poll := _POLL.fullmatch(path)):
            return await self._long_poll(exchange, poll[1] or wakeups.INBOX)
        bridge = self._api if path.startswith(("/api/", *PROBES)) else self._pages
        return await bridge.ask(exchange, body)

    async def _long_poll(self, exchange: Exchange, topic: str) -> Answer | None:
        poll, started = long_poll.Poll(), time.monotonic()
        # Subscribe before the first look, or a decision could slip in between the two.
        with self._parked.subscribe(topic) as alarm:
            hang_up = asyncio.ensure_future(exchange.receive())
            hang_up.add_done_callback(lambda _: alarm.set())
            try:
                while True:
                    answer = await self._api.ask(exchange, b"", **{long_poll.ENVIRON_KEY: poll})
                    if not poll.park_seconds or poll.hung_up or self._stopping.is_set():
                        return answer
                    if self._parked.by_token[poll.token_id] >= settings.MAX_PARKED_POLLS:
                        return _too_many_polls()
                    woken = await self._parked.park(alarm, poll.park_seconds, poll.token_id)
                    # A short wait may have ended before the listener could make up for a lost wake-up.
                    unchanged = poll.is_final and not woken and poll.park_seconds > RECHECK_SECONDS
                    if unchanged or self._stopping.is_set():
                        return answer  # "Still open": the agent polls again, here or elsewhere.
                    alarm.clear()
                    poll = long_poll.Poll(waited=time.monotonic() - started, hung_up=hang_up.done())
            finally:
                hang_up.cancel()

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        loop = asyncio.get_running_loop()

        def wake(topic: str) -> None:
            if not self._stopping.is_set():
                loop.call_soon_threadsafe(self._parked.wake, topic)

        def wake_all() -> None:
            if not self._stopping.is_set():
                loop.call_soon_threadsafe(self._parked.wake_all)

        get_resolver().check()  # Imports every view now rather than in the first request.
        # A collection stops every thread while it walks all that is alive, which includes each parked poll.
        gc.freeze()
        gc.set_threshold(20_000, 20, 20)
        wakeups.listeners.append(wake)
        Listener(wake, wake_all, self._parked.topics, self._stopping).start()
        if not settings.BROKER_URL:
            duties.start(self._stopping)
        self._answer_polls_on_signals(loop)
        _stop_with_parent()
        await send({"type": "lifespan.startup.complete"})
        await receive()
        self._stopping.set()
        for handler in logging.getLogger().handlers:
            handler.flush()  # The server ends by its signal, which runs no exit hooks.
        await send({"type": "lifespan.shutdown.complete"})

    def _answer_polls_on_signals(self, loop: asyncio.AbstractEventLoop) -> None:
        """ASGI tells of a shutdown only once every request has ended, which a parked poll wouldn't for a minute."""
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

        def stop(number: Any, frame: Any) -> None:
            self._stopping.set()
            loop.call_soon_threadsafe(self._parked.wake_all)
            if callable(servers_own := handlers[number]):
                servers_own(number, frame)

        for number in handlers:
            signal.signal(number, stop)


def _stop_with_parent() -> None:
    """A worker whose parent was killed would keep the port, and so block a restart."""

    def watch(parent: Any) -> None:
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)

    if parent := multiprocessing.parent_process():
        threading.Thread(target=watch, args=(parent,), name="parent-watch", daemon=True).start()


async def _read_body(exchange: Exchange) -> bytes | Answer | None:
    """The body; or a refusal as soon as it is known to be too large; or None when the caller has gone."""
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    if any(name == b"content-length" and int(value) > limit for name, value in exchange.scope["headers"]):
        return Answer.of(problems.too_large())
    body = bytearray()
    while (message := await exchange.receive())["type"] == "http.request":
        body += message.get("body", b"")
        if len(body) > limit:
            return Answer.of(problems.too_large())
        if not message.get("more_body"):
            return bytes(body)
    return None


def _too_many_polls() -> Answer:
    detail = (
        f"This token already has its limit of {settings.MAX_PARKED_POLLS:,.0f} waiting polls (AGENCY_MAX_PARKED_POLLS)."
    )
    return Answer.of(problem_response(429, detail, retry_after=5))
