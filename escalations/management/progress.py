"""One line of progress, for a command that a person is watching."""

import sys
import time
from types import TracebackType
from typing import Self


class Progress:
    """Writes to stderr, and only when that is a terminal."""

    def __init__(self, doing: str) -> None:
        self.is_watched = sys.stderr.isatty()
        self._doing = doing
        self._shown_at: float | None = None

    def show(self, done: int, total: int) -> None:
        if self.is_watched and (self._shown_at is None or done >= total or time.monotonic() - self._shown_at > 0.2):
            self._shown_at = time.monotonic()
            sys.stderr.write(f"\r{self._doing} {done:,} of {max(done, total):,}")
            sys.stderr.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._shown_at is not None:
            sys.stderr.write("\n")
