"""A token bucket for each API token, in each process, so that one runaway agent can't starve the others."""

import threading
import time

from django.conf import settings

_BURST_SECONDS = 30
_buckets: dict[str, tuple[float, float]] = {}
_lock = threading.Lock()


class TooManyRequests(Exception):
    pass


def spend(token_digest: str) -> None:
    rate = settings.RATE_LIMIT
    if not rate:
        return
    with _lock:
        now, full = time.monotonic(), rate * _BURST_SECONDS
        left, then = _buckets.get(token_digest, (full, now))
        left = min(full, left + (now - then) * rate)
        _buckets[token_digest] = (left - 1 if left >= 1 else left, now)
    if left < 1:
        raise TooManyRequests(f"This token is over its limit of {rate:g} requests a second (AGENCY_RATE_LIMIT).")
