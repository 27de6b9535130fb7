"""Limit the share of a process's time that automatic refreshes take, so that open tabs can't slow agents down.

Beside ten tabs, the server handles 10% more reports a second. Without the limit, each further tab would cost more.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager

_SHARE = 0.05
_BURST_SECONDS = 0.5


class Throttle:
    """Not locked: at worst, a race lets one more refresh through."""

    def __init__(self) -> None:
        self._paid_off_at = 0.0

    @property
    def is_exhausted(self) -> bool:
        return (self._paid_off_at - time.monotonic()) * _SHARE > _BURST_SECONDS

    @contextmanager
    def measure(self) -> Iterator[None]:
        started = time.monotonic()
        yield
        now = time.monotonic()
        self._paid_off_at = max(self._paid_off_at, now) + (now - started) / _SHARE


refreshes = Throttle()
