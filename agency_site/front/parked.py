"""The polls that wait in this process, by what they wait for."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress


class ParkedPolls:
    """Lives on the event loop. Only `topics` may be called from another thread."""

    def __init__(self) -> None:
        self._alarms: dict[str, set[asyncio.Event]] = {}
        self.by_token: Counter[int] = Counter()

    @contextmanager
    def subscribe(self, topic: str) -> Iterator[asyncio.Event]:
        alarm = asyncio.Event()
        alarms = self._alarms.setdefault(topic, set())
        alarms.add(alarm)
        try:
            yield alarm
        finally:
            alarms.discard(alarm)
            if not alarms:
                del self._alarms[topic]

    async def park(self, alarm: asyncio.Event, seconds: float, token_id: int) -> bool:
        """Whether it was woken before its time was up."""
        self.by_token[token_id] += 1
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await alarm.wait()
        finally:
            self.by_token[token_id] -= 1
        return alarm.is_set()

    def wake(self, topic: str) -> None:
        for alarm in self._alarms.get(topic, ()):
            alarm.set()

    def wake_all(self) -> None:
        for topic in self._alarms:
            self.wake(topic)

    def topics(self) -> list[str]:
        return list(self._alarms)
