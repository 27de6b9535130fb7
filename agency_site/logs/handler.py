"""A log handler that never blocks, and a filter for repeated warnings."""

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
_MAX_KEYS = 1_000


class Stderr(logging.Handler):
    """Writes in batches from a thread. If nobody reads stderr, the oldest lines are dropped."""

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
                # Pipe writes up to this size are atomic, so the workers' lines don't mix.
                batch = self._lines.popleft()
                while self._lines and len(batch) + len(self._lines[0]) <= select.PIPE_BUF:
                    batch += self._lines.popleft()
                os.write(_STDERR, batch)


class OncePerMinute(logging.Filter):
    """Counts a recurring warning, such as from a duty that fails twice a second, instead of repeating it."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: dict[object, tuple[float, int]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        # A request's exception is always logged, so that its id finds it.
        if record.levelno < logging.WARNING or (record.exc_info and requests.current.get()):
            return True
        key = _dedupe_key(record)
        now = time.monotonic()
        quiet_until, repeats = self._seen.get(key, (now, 0))
        if now < quiet_until:
            self._seen[key] = (quiet_until, repeats + 1)
            return False
        if len(self._seen) >= _MAX_KEYS:
            self._seen.clear()
        self._seen[key] = (now + _QUIET_SECONDS, 0)
        record.repeats = repeats
        return True


def _dedupe_key(record: logging.LogRecord) -> object:
    error_type, _, raised = record.exc_info or (None, None, None)
    locations = tuple((frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(raised))
    # Prefer the location, since the text may vary: Celery's includes a new task id each time.
    return record.name, error_type, locations or str(record.msg)
