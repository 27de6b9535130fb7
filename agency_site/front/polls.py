"""Holds a long poll's response back, so that a waiting agent needs no thread and no database connection."""

import re
import threading
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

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

    async def respond(self, exchange: Exchange) -> Response:
        match = _POLL.fullmatch(exchange.scope["path"])
        topic = (match and match[1]) or wakeups.INBOX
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


def _too_many_polls() -> Response:
    limit = settings.MAX_PARKED_POLLS
    detail = f"This token already has its limit of {limit:,.0f} waiting polls (AGENCY_MAX_PARKED_POLLS)."
    return Response.from_django(problem_response(429, detail, retry_after=5))
