"""Why a message wasn't delivered, and when to try it again."""

import re
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from urllib.parse import unquote

FIRST_RETRY = timedelta(seconds=5)
SLOWEST_RETRY = timedelta(minutes=5)
LONGEST_RETRY_AFTER = timedelta(hours=1)


class InvalidTarget(ValueError):
    """What was given as a channel's address can't be one. The text never repeats it."""


class DeliveryError(Exception):
    """Worth another try. The text goes in the delivery log."""

    def __init__(self, reason: str, *, retry_after: timedelta | None = None) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class Rejected(DeliveryError):
    """The service will never take this message."""


class Gone(Rejected):
    """The service will never take any message at this address."""


def backoff(tries: int) -> timedelta:
    return min(FIRST_RETRY * (1 << min(tries - 1, 10)), SLOWEST_RETRY)


def read_retry_after(header: str, now: datetime) -> timedelta | None:
    """Seconds or an HTTP date. Capped, so that one odd answer can't silence a channel for days."""
    try:
        if re.fullmatch(r"\d+(\.\d+)?", header.strip()):
            seconds = float(header)
        else:
            date = parsedate_to_datetime(header)
            seconds = (date.replace(tzinfo=date.tzinfo or UTC) - now).total_seconds()
    except (ValueError, OverflowError):
        return None
    return timedelta(seconds=min(max(seconds, 0), LONGEST_RETRY_AFTER.total_seconds()))


def without_secrets(reason: str, *secrets: str, shown: str = "") -> str:
    """Error pages often quote the request, so hide every piece of a channel's address that isn't `shown` anyway."""
    pieces = {piece for secret in secrets for piece in re.split(r"[/:@?&=#]", secret)}
    hidden = {form for piece in pieces for form in (piece, unquote(piece)) if len(form) >= 6 and form not in shown}
    for piece in sorted(hidden, key=len, reverse=True):
        reason = reason.replace(piece, "•••")
    return reason
