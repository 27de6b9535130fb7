"""The only code that differs between `Agency` and `AsyncAgency`.

All logic is written once, as coroutines over an `IO`. `BlockingIO` never suspends, so `finish` runs such a coroutine
to its end without an event loop.

Each request has a connection of its own. That leaves nothing to close, and nothing tied to a thread, an event loop or
the parent of a fork.
"""

import asyncio
import inspect
import time
from collections.abc import Callable, Coroutine
from functools import cache
from typing import Any, Protocol, TypeVar, cast

import httpx

T = TypeVar("T")

_ssl_context = cache(httpx.create_ssl_context)  # Loading the certificates is the slow part of making a client.


class IO(Protocol):
    async def send(self, request: httpx.Request) -> httpx.Response: ...

    async def sleep(self, seconds: float) -> None: ...

    async def call(self, function: Callable[[Any], Any], argument: Any) -> Any: ...


class NeedsAsync(TypeError):
    """A mistake in the calling code, as opposed to a failure of the user's function."""


class BlockingIO:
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


class AsyncIO:
    async def send(self, request: httpx.Request) -> httpx.Response:
        async with httpx.AsyncClient(verify=_ssl_context()) as client:
            return await client.send(request)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def call(self, function: Callable[[Any], Any], argument: Any) -> Any:
        if inspect.iscoroutinefunction(function):
            return await function(argument)
        value = await asyncio.to_thread(lambda: finish(_as_coroutine(function, argument)))
        return await value if inspect.isawaitable(value) else value


async def _as_coroutine(function: Callable[[Any], Any], argument: Any) -> Any:
    # Turns a StopIteration into a RuntimeError. A future can't hold the former, and its waiter would hang.
    return function(argument)


def finish(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as end:
        return cast(T, end.value)
    raise RuntimeError("A blocking call tried to suspend.")
