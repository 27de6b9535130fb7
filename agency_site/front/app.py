"""The ASGI front. Whatever waits, waits here: a thread is taken only while Django has work to do."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from django.conf import settings
from django.core.exceptions import RequestDataTooBig

from agency_site.front import refusals
from agency_site.front.bridge import call_django, read_chunk
from agency_site.front.callers import Caller
from agency_site.front.downloads import STREAM_BYTES, Downloads
from agency_site.front.exchange import Exchange, HungUp, Message, Receive, Response, Send
from agency_site.front.gates import Gate, Patience
from agency_site.front.lifespan import Lifespan
from agency_site.front.parked import ParkedPolls
from agency_site.front.polls import LongPolls, is_poll
from agency_site.logs.requests import PROBES, Trace
from agency_site.middleware import AUTHENTICATE_ONLY
from escalations.lib.long_poll import ENVIRON_KEY, Poll

Result = TypeVar("Result")

_LARGE_BODY_BYTES = 256 << 10
_SLACK_PATH = "/slack/interactions/"
_SLACK_BODY_BYTES = 2 << 20  # A modal of 250 kB grows several times over when it is URL-encoded.
_PASSWORD_FORMS = ("/login/", "/account/password/")  # Each try hashes a password, which takes 0.3 s.
_UPLOAD = Patience(ahead=100, seconds=10)
_NEW_POLL = Patience(seconds=30)  # After a restart, a whole fleet polls at once.
_CLICK = Patience(ahead=100, seconds=3)  # Then Slack has told the person that it failed.
_ADMITTED = Patience()


class Lane:
    """A pool of threads for one kind of work, behind its own gate."""

    def __init__(self, name: str, threads: int, share: int, patience: Patience) -> None:
        self.gate = Gate(threads, share)
        self.patience = patience
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix=name)

    async def run(self, work: Callable[..., Result], *arguments: Any) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._pool, work, *arguments)


class Front:
    def __init__(self, django: Callable[..., Any]) -> None:
        self._django = django
        self._api = Lane("api", threads=4, share=3, patience=Patience(ahead=500, seconds=10))
        self._pages = Lane("pages", threads=4, share=3, patience=Patience(ahead=100, seconds=10))
        self._logins = Lane("logins", threads=1, share=1, patience=Patience(ahead=20, seconds=10))
        self._sso = Lane("sso", threads=4, share=3, patience=Patience(ahead=100, seconds=10))
        self._slack = Lane("slack", threads=4, share=3, patience=_CLICK)
        self._api_streams = Lane("api-streams", threads=1, share=1, patience=_ADMITTED)
        self._exports = Lane("exports", threads=1, share=1, patience=_ADMITTED)
        self._static = Lane("static", threads=1, share=1, patience=_ADMITTED)
        self._health = Lane("health", threads=1, share=1, patience=_ADMITTED)
        self._uploads = Gate(size=16, share=4)  # Bounds the memory that large bodies take.
        self._slack_uploads = Gate(size=4, share=1)
        self._downloads = Downloads()
        self._lifespan = Lifespan(ParkedPolls(), threading.Event())
        self._polls = LongPolls(self._call_poll, self._lifespan.parked, self._lifespan.stopping)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._lifespan.run(receive, send)
            return
        exchange = Exchange(scope, receive, send, Trace.begin(scope), Caller.from_scope(scope))
        try:
            response = await self._respond(exchange)
            with self._downloads.hold(exchange.caller, STREAM_BYTES if response.stream else len(response.body)):
                await (self._stream(exchange, response) if response.stream else exchange.finish(response))
        except HungUp:
            pass
        except refusals.ERRORS as error:
            await exchange.finish(refusals.from_exception(scope["path"], error))
        finally:
            exchange.trace.log(scope)

    async def _respond(self, exchange: Exchange) -> Response:
        if exchange.declared_length > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            raise RequestDataTooBig
        if exchange.declared_length <= _LARGE_BODY_BYTES:
            await exchange.read_body(up_to=_LARGE_BODY_BYTES)
        if exchange.scope["path"] == _SLACK_PATH:
            return await self._receive_click(exchange)
        if not exchange.has_whole_body:
            return await self._upload(exchange)
        if is_poll(exchange):
            return await self._polls.respond(exchange)
        return await self._call(self._choose_lane(exchange), exchange)

    def _choose_lane(self, exchange: Exchange) -> Lane:
        path = exchange.scope["path"]
        if path.removesuffix("/") == "/healthz":
            return self._health
        if path.startswith(settings.STATIC_URL):
            return self._static
        if path.startswith(("/api/", *PROBES)):
            return self._api
        if path.startswith("/sso/"):  # These wait for the provider.
            return self._sso
        if exchange.scope["method"] == "POST" and (path in _PASSWORD_FORMS or not exchange.caller.is_known):
            return self._logins
        return self._pages

    async def _upload(self, exchange: Exchange) -> Response:
        """Read the rest of a large body, but only from a caller with a valid token or session."""
        lane = self._api if exchange.scope["path"].startswith("/api/") else self._pages
        if not exchange.caller.is_known:
            response = await self._call(lane, exchange, extra={AUTHENTICATE_ONLY: True})
            if not exchange.caller.is_known:
                return response
        async with self._uploads.enter(exchange.caller, _UPLOAD):
            await exchange.read_body(up_to=settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
            return await self._call(lane, exchange)

    async def _receive_click(self, exchange: Exchange) -> Response:
        """Only the whole body shows whether it is from Slack, so these requests share nothing with the others."""
        if exchange.has_whole_body:
            return await self._call(self._slack, exchange)
        async with self._slack_uploads.enter(exchange.caller, _CLICK):
            await exchange.read_body(up_to=_SLACK_BODY_BYTES)
            if not exchange.has_whole_body:
                raise RequestDataTooBig
            return await self._call(self._slack, exchange)

    async def _call_poll(self, exchange: Exchange, poll: Poll) -> Response:
        if poll.is_first_call:
            return await self._call(self._api, exchange, _NEW_POLL, {ENVIRON_KEY: poll})
        async with self._api.gate.enter(exchange.caller, _ADMITTED):
            poll.hung_up = exchange.hang_up.done()  # The view still runs, to record that the agent left.
            return await self._api.run(call_django, self._django, exchange, {ENVIRON_KEY: poll})

    async def _call(
        self, lane: Lane, exchange: Exchange, patience: Patience | None = None, extra: dict[str, Any] | None = None
    ) -> Response:
        hang_up = exchange.hang_up if exchange.has_whole_body else None
        async with lane.gate.enter(exchange.caller, patience or lane.patience):
            if hang_up and hang_up.done():
                raise HungUp
            if lane not in (self._static, self._health):
                self._downloads.check_room(exchange.caller)
            response = await lane.run(call_django, self._django, exchange, extra or {})
            if (is_authenticated := exchange.trace.is_authenticated) is not None:
                exchange.caller.remember(is_authenticated=is_authenticated)
            return response

    async def _stream(self, exchange: Exchange, response: Response) -> None:
        """Make one chunk at a time, so that a slow reader holds no thread."""
        assert response.stream
        lane = self._api_streams if exchange.scope["path"].startswith("/api/") else self._exports
        pieces = iter(response.stream)
        more = True
        try:
            await exchange.start(response)
            while more and not exchange.hang_up.done():
                async with lane.gate.enter(exchange.caller, lane.patience):
                    chunk, more = await lane.run(read_chunk, pieces, exchange.trace)
                await exchange.write(chunk, more=more)
        finally:
            await lane.run(response.stream.close)
