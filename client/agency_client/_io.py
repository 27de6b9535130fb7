"""The only code that differs between `Agency` and `AsyncAgency`.

All logic is written once, as coroutines that use an `IO`. `BlockingIO` never suspends, so `run_sync` can run those
coroutines to completion without an event loop.

Each request opens its own connection, so there is nothing to close and nothing tied to a thread, an event loop or the
parent of a forked process.
"""

import asyncio
import inspect
import random
import time
from collections.abc import Callable, Coroutine
from functools import cache
from typing import Any, Protocol, TypeVar, cast

import httpx

T = TypeVar("T")

JITTER_SHARE = 0.25
MAX_JITTER_SECONDS = 30.0

rng = random.SystemRandom()  # Agents that call `random.seed` would otherwise all draw the same delays.
_ssl_context = cache(httpx.create_ssl_context)  # Loading the certificates is the slow part of creating a client.


class IO(Protocol):
    is_async: bool

    def blocking(self) -> "IO": ...

    async def send(self, request: httpx.Request) -> httpx.Response: ...

    async def sleep(self, seconds: float) -> None: ...

    def jitter(self, seconds: float) -> float: ...

    async def call(self, function: Callable[[Any], Any], argument: Any) -> Any: ...

    async def offload(self, function: Callable[[], T]) -> T: ...


class NeedsAsync(TypeError):
    """An async function was passed to the blocking client. A usage error, not a failure of that function."""


class _Jittering:
    def jitter(self, seconds: float) -> float:
        """Lengthen a delay at random, so that agents that failed together don't come back together."""
        return seconds + round(rng.uniform(0, min(seconds * JITTER_SHARE, MAX_JITTER_SECONDS)), 3)


class BlockingIO(_Jittering):
    is_async = False

    def blocking(self) -> IO:
        return self

    async def send(self, request: httpx.Request) -> httpx.Response:
        with httpx.Client(verify=_ssl_context()) as client:
            return client.send(request)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def call(self, function: Callable[[Any], Any], argument: Any) -> Any:
        value = function(argument)
        if inspect.iscoroutine(value):
            value.close()
            raise NeedsAsync("Agency can't await an async function. Use AsyncAgency.")
        return value

    async def offload(self, function: Callable[[], T]) -> T:
        return function()


class AsyncIO(_Jittering):
    is_async = True

    def blocking(self) -> IO:
        return BlockingIO()

    async def send(self, request: httpx.Request) -> httpx.Response:
        async with httpx.AsyncClient(verify=_ssl_context()) as client:
            return await client.send(request)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def call(self, function: Callable[[Any], Any], argument: Any) -> Any:
        if inspect.iscoroutinefunction(function):
            return await function(argument)
        value = await asyncio.to_thread(lambda: run_sync(_as_coroutine(function, argument)))
        return await value if inspect.isawaitable(value) else value

    async def offload(self, function: Callable[[], T]) -> T:
        """Call one of the client's own slow functions without blocking the event loop."""
        try:
            future = asyncio.get_running_loop().run_in_executor(None, function)
        except RuntimeError:  # The process is shutting down, which is still worth a report.
            return function()
        return await future


async def _as_coroutine(function: Callable[[Any], Any], argument: Any) -> Any:
    # A coroutine turns StopIteration into RuntimeError. A future can't hold StopIteration, so awaiting it would hang.
    return function(argument)


def run_sync(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that never suspends, and return its result."""
    try:
        coroutine.send(None)
    except StopIteration as stop:
        return cast(T, stop.value)
    raise RuntimeError("A blocking call tried to suspend.")
