"""Bounds the time that a process gives to tabs that refresh by themselves, so that they can't slow the agents down."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

_SHARE = 0.05
_BURST_SECONDS = 0.5


class Throttle:
    """Threads may race over it, which at worst lets one more refresh through."""

    def __init__(self) -> None:
        self._paid_off_at = 0.0

    @property
    def is_spent(self) -> bool:
        return (self._paid_off_at - time.monotonic()) * _SHARE > _BURST_SECONDS

    @contextmanager
    def spending(self) -> Iterator[None]:
        started = time.monotonic()
        yield
        now = time.monotonic()
        self._paid_off_at = max(self._paid_off_at, now) + (now - started) / _SHARE


refreshes = Throttle()
