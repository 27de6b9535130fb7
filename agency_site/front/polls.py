"""Holds a long poll's response back, so that a waiting agent needs no thread and no database connection."""

import asyncio
import re
import threading
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from django.conf import settings

from agency_site.front.exchange import Exchange, Response
from agency_site.front.listener import RECHECK_SECONDS
from agency_site.front.parked import ParkedPolls
from escalations.events import wakeups
from escalations.lib.api import problem_response
from escalations.lib.long_poll import Poll

_POLL = re.compile(r"/api/v1/(?:escalations/([^/]+)/decision|inbox)/?")


def is_poll(exchange: Exchange) -> bool:
    return exchange.scope["method"] == "GET" and bool(_POLL.fullmatch(exchange.scope["path"]))


@dataclass(frozen=True)
class LongPolls:
    call_view: Callable[[Exchange, Poll], Awaitable[Response]]
    parked: ParkedPolls
    stopping: threading.Event
    _inbox_calls: dict[tuple[int, str, int], asyncio.Task[tuple[Response, Poll]]] = field(default_factory=dict)

    async def respond(self, exchange: Exchange) -> Response:
        match = _POLL.fullmatch(exchange.scope["path"])
        if match and match[1]:
            return await self._wait_for_decision(exchange, match[1])
        return await self._wait_for_inbox(exchange)

    async def _wait_for_decision(self, exchange: Exchange, topic: str) -> Response:
        poll = Poll()
        started = time.monotonic()
        # Subscribe before calling the view, or a decision in between would be missed.
        with self.parked.subscribe(topic) as wakeup:
            exchange.hang_up.add_done_callback(lambda _: wakeup.set())
            while True:
                response = await self.call_view(exchange, poll)
                if not poll.park_seconds or poll.hung_up or self.stopping.is_set():
                    return response
                if self.parked.by_token[poll.token_id] >= settings.MAX_PARKED_POLLS:
                    return _too_many_polls()
                woken = await self.parked.park(wakeup, poll.park_seconds, poll.token_id)
                # Skipping the second call cuts a decision's 99th percentile by 40% with 19,000 waiting.
                # A short wait can't skip it: it may end before the listener's recheck catches a lost wake-up.
                unchanged = poll.is_final and not woken and poll.park_seconds > RECHECK_SECONDS
                if unchanged or self.stopping.is_set():
                    return response  # "Still open": the agent polls again, here or elsewhere.
                wakeup.clear()
                poll = Poll(waited=time.monotonic() - started)

    async def _wait_for_inbox(self, exchange: Exchange) -> Response:
        started = time.monotonic()
        first = Poll()
        with self.parked.subscribe(wakeups.INBOX) as wakeup:
            exchange.hang_up.add_done_callback(lambda _: wakeup.set())
            wake_count = self.parked.wake_count
            empty = await self.call_view(exchange, first)
            if not first.park_seconds:
                return empty
            # Only the view knows whose inbox this is, and something may have arrived there since it looked.
            if self.parked.inbox_woken_at[first.topic] > wake_count:
                wakeup.set()
            ends = time.monotonic() + first.park_seconds
            with self.parked.subscribe(first.topic, wakeup):
                while (seconds := ends - time.monotonic()) > 0 and not self.stopping.is_set():
                    if self.parked.by_token[first.token_id] >= settings.MAX_PARKED_POLLS:
                        return _too_many_polls()
                    woken = await self.parked.park(wakeup, seconds, first.token_id)
                    unchanged = not woken and first.park_seconds > RECHECK_SECONDS
                    if unchanged or exchange.hang_up.done() or self.stopping.is_set():
                        break
                    wakeup.clear()
                    response, poll = await self._read_inbox(exchange, first, time.monotonic() - started)
                    if not poll.topic:
                        return replace(response, headers=list(response.headers))
            return empty

    async def _read_inbox(self, exchange: Exchange, first: Poll, waited: float) -> tuple[Response, Poll]:
        """Call the view again. One token's polls share a call, provided that it began after the latest wake-up."""
        key = (first.token_id, first.base_url, self.parked.inbox_woken_at[first.topic])

        async def call() -> tuple[Response, Poll]:
            poll = Poll(waited=waited)
            try:
                return await self.call_view(exchange, poll), poll
            finally:
                del self._inbox_calls[key]

        if key not in self._inbox_calls:
            self._inbox_calls[key] = asyncio.create_task(call())
            return await asyncio.shield(self._inbox_calls[key])
        response, poll = await asyncio.shield(self._inbox_calls[key])
        if response.stream:  # It can be read only once.
            poll = Poll(waited=waited)
            response = await self.call_view(exchange, poll)
        return response, poll


def _too_many_polls() -> Response:
    limit = settings.MAX_PARKED_POLLS
    detail = f"This token already has its limit of {limit:,.0f} waiting polls (AGENCY_MAX_PARKED_POLLS)."
    return Response.from_django(problem_response(429, detail, retry_after=5))
