"""Shares a limited resource fairly between callers, and refuses those that it can't serve soon."""

import asyncio
import math
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from agency_site.front.callers import Caller


@dataclass(frozen=True, slots=True)
class Patience:
    """How many requests may be ahead of one in any line, and how long it may wait in all."""

    ahead: float = math.inf
    seconds: float | None = None


class Overloaded(Exception):
    """Every place is taken."""


class OverShare(Overloaded):
    """The caller's own requests are in the way."""


class Gate:
    """Admits `size` requests at once, at most `share` of them from one caller.

    A request waits behind its caller's other requests first, so the common line holds only `share` of each caller's.
    """

    def __init__(self, size: int, share: int) -> None:
        self._by_caller = _Lines(share, OverShare)
        self._by_address = _Lines(share, OverShare)
        self._common = _Lines(size, Overloaded)

    @asynccontextmanager
    async def enter(self, caller: Caller, patience: Patience) -> AsyncIterator[None]:
        deadline = patience.seconds and asyncio.get_running_loop().time() + patience.seconds
        async with AsyncExitStack() as places:
            await self._by_caller.wait(caller.key, places, patience.ahead, deadline)
            if not caller.is_known:  # Or each invented token would get a share of its own.
                await self._by_address.wait(caller.address, places, patience.ahead, deadline)
            await self._common.wait("", places, patience.ahead, deadline)
            yield


class _Lines:
    """A first-come-first-served line for each key, which lasts only while someone is in it."""

    def __init__(self, places: int, refusal: type[Overloaded]) -> None:
        self._places = places
        self._refusal = refusal
        self._semaphores: dict[str, asyncio.Semaphore] = {}
        self._lengths: Counter[str] = Counter()

    async def wait(self, key: str, stack: AsyncExitStack, ahead: float, deadline: float | None) -> None:
        """Take a place, which is given back when the stack closes."""
        if self._lengths[key] > ahead:
            raise self._refusal
        self._lengths[key] += 1
        stack.callback(self._leave, key)
        semaphore = self._semaphores.setdefault(key, asyncio.Semaphore(self._places))
        try:
            async with asyncio.timeout_at(deadline if semaphore.locked() else None):
                await stack.enter_async_context(semaphore)
        except TimeoutError:
            raise self._refusal from None

    def _leave(self, key: str) -> None:
        self._lengths[key] -= 1
        if not self._lengths[key]:
            del self._lengths[key], self._semaphores[key]
