"""Writes the log without holding anyone up, and without saying one thing over and over."""

import logging
import os
import select
import threading
import time
import traceback
from collections import deque
from contextlib import suppress

from agency_site.logs import requests

_STDERR = 2
_BATCH_SECONDS = 0.1
_MAX_BACKLOG = 20_000
_QUIET_SECONDS = 60
_MAX_KINDS = 1_000


class Stderr(logging.Handler):
    """A thread writes the lines in batches. If nobody reads them, the oldest are dropped and the server goes on."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: deque[bytes] = deque(maxlen=_MAX_BACKLOG)
        self._written = threading.Event()
        self._writer: threading.Thread | None = None

    def emit(self, record: logging.LogRecord) -> None:
        try:
            line = self.format(record)
        except (TypeError, ValueError):  # Arguments that don't fit the message. `handleError` would print them.
            line = self.format(logging.LogRecord(record.name, record.levelno, "", 0, record.msg, (), None))
        self._lines.append(f"{line}\n".encode(errors="replace"))
        if self._writer is None or not self._writer.is_alive():
            self._writer = threading.Thread(target=self._keep_writing, name="log", daemon=True)
            self._writer.start()

    def flush(self) -> None:
        if self._lines:
            self._written.clear()
        if self._writer:
            self._written.wait(1)

    def _keep_writing(self) -> None:
        while True:
            self._write()
            self._written.set()
            time.sleep(_BATCH_SECONDS)

    def _write(self) -> None:
        with suppress(IndexError, OSError):
            while self._lines:
                # A pipe keeps a write of this size whole, so the lines of several workers don't mix.
                batch = self._lines.popleft()
                while self._lines and len(batch) + len(self._lines[0]) <= select.PIPE_BUF:
                    batch += self._lines.popleft()
                os.write(_STDERR, batch)


class OncePerMinute(logging.Filter):
    """A warning that keeps coming, as from a duty that fails twice a second, is counted rather than repeated."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: dict[object, tuple[float, int]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        # A request's own failure must be there for whoever looks up its id.
        if record.levelno < logging.WARNING or (record.exc_info and requests.current.get()):
            return True
        kind, now = _kind_of(record), time.monotonic()
        quiet_until, repeats = self._seen.get(kind, (now, 0))
        if now < quiet_until:
            self._seen[kind] = (quiet_until, repeats + 1)
            return False
        if len(self._seen) >= _MAX_KINDS:
            self._seen.clear()
        self._seen[kind], record.repeats = (now + _QUIET_SECONDS, 0), repeats
        return True


def _kind_of(record: logging.LogRecord) -> object:
    error_type, _, raised = record.exc_info or (None, None, None)
    places = tuple((frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(raised))
    # The place is enough where there is one, and the words may vary: Celery's hold a new task id each time.
    return record.name, error_type, places or str(record.msg)
