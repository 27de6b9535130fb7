"""Bounds the memory that responses hold while their clients read them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from agency_site.front.callers import Caller
from agency_site.front.gates import Overloaded, OverShare

STREAM_BYTES = 4 << 20  # A stream holds a batch of rows, in several forms.
_SHARE_BYTES = 64 << 20
_TOTAL_BYTES = 256 << 20


class Downloads:
    """A response's size is known only after its view has acted, so it is the caller's next request that is refused."""

    def __init__(self) -> None:
        self._by_caller: Counter[str] = Counter()
        self._total = 0

    def check_room(self, caller: Caller) -> None:
        if self._by_caller[caller.key] >= _SHARE_BYTES:
            raise OverShare
        if self._total >= _TOTAL_BYTES and self._by_caller[caller.key] >= STREAM_BYTES:
            raise Overloaded

    @contextmanager
    def hold(self, caller: Caller, size: int) -> Iterator[None]:
        self._by_caller[caller.key] += size
        self._total += size
        try:
            yield
        finally:
            self._total -= size
            self._by_caller[caller.key] -= size
            if not self._by_caller[caller.key]:
                del self._by_caller[caller.key]
