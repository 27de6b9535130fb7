"""The long polls waiting in this process, by topic."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from escalations.events.wakeups import is_inbox_topic


class ParkedPolls:
    """Lives on the event loop. Only `topics` may be called from another thread."""

    def __init__(self) -> None:
        self._wakeups: dict[str, set[asyncio.Event]] = {}
        self.by_token: Counter[int] = Counter()
        # Wake-ups are numbered, so that a poll that learns its topic late can tell whether it missed one.
        self.wake_count = 0
        self.inbox_woken_at: Counter[str] = Counter()

    @contextmanager
    def subscribe(self, topic: str, wakeup: asyncio.Event | None = None) -> Iterator[asyncio.Event]:
        wakeup = wakeup or asyncio.Event()
        wakeups = self._wakeups.setdefault(topic, set())
        wakeups.add(wakeup)
        try:
            yield wakeup
        finally:
            wakeups.discard(wakeup)
            if not wakeups:
                del self._wakeups[topic]

    async def park(self, wakeup: asyncio.Event, seconds: float, token_id: int) -> bool:
        """Wait, and return whether the poll was woken before the timeout."""
        self.by_token[token_id] += 1
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await wakeup.wait()
        finally:
            self.by_token[token_id] -= 1
        return wakeup.is_set()

    def wake(self, *topics: str) -> None:
        self.wake_count += 1
        for topic in topics:
            if is_inbox_topic(topic):
                self.inbox_woken_at[topic] = self.wake_count
            for wakeup in self._wakeups.get(topic, ()):
                wakeup.set()

    def wake_all(self) -> None:
        self.wake(*self._wakeups)

    def topics(self) -> list[str]:
        return list(self._wakeups)
