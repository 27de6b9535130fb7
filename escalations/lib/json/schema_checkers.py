"""The long-lived processes that run schema checks, and how callers share them.

A caller runs one check at a time. After a very slow one, it is confined for a while to a single process that all such
callers share, which leaves the other processes to everyone else.
"""

import atexit
import json
import logging
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from escalations.lib.exceptions import Busy
from escalations.lib.json import schema_worker
from escalations.lib.json.schema_runner import Errors

logger = logging.getLogger(__name__)

_CPU_SECONDS = 2  # For one check.
_SLOW_SECONDS = 0.25
_CONFINE_AFTER_SECONDS = 1  # Of CPU, in one check.
_CONFINED_SECONDS = 60
_BUDGET_SECONDS = 4  # Of CPU, for all the checks of one request.
_MAX_WAIT_SECONDS = 2  # For a turn, behind quick checks or a process that is starting.
_TIMEOUT_SECONDS = 20  # For a process that gets no CPU.
_IMPORT_ROOT = Path(__file__).parents[3]
# Rust aborts when it is out of memory, and a stack overflow is a segmentation fault.
_OVER_LIMIT = (-signal.SIGPROF, schema_worker.OUT_OF_MEMORY, -signal.SIGABRT, -signal.SIGSEGV)
_UNAVAILABLE = "A `result_schema` can't be checked just now. Try again."


class TooCostly(Exception):
    """The check went over its limit of CPU time or memory."""


class _Checker:
    """One process, started on demand."""

    def __init__(self) -> None:
        self.caller: str | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._asked_at: float | None = None
        self._resources = ExitStack()

    @property
    def is_started(self) -> bool:
        return self._process is not None

    @property
    def is_on_slow_check(self) -> bool:
        asked_at = self._asked_at
        return asked_at is not None and time.monotonic() - asked_at > _SLOW_SECONDS

    def ask(self, request: str) -> tuple[Errors, float]:
        """Return the check's errors and its CPU time."""
        try:
            process = self._process if self._process and self._process.poll() is None else self._start()
            self._asked_at = time.monotonic()
            self._socket.sendall(f"{_CPU_SECONDS} {request}\n".encode())
            answer = self._reader.readline()
            if answer.endswith(b"\n"):
                errors, seconds = json.loads(answer)
                return [(path, detail) for path, detail in errors], seconds
            status = process.wait(_TIMEOUT_SECONDS)
            raise TooCostly if status in _OVER_LIMIT else ChildProcessError(f"exit status {status}")
        except (OSError, subprocess.TimeoutExpired) as error:
            self.stop()
            logger.warning("A schema checker failed: %s", error)
            raise Busy(_UNAVAILABLE) from error
        except BaseException:
            self.stop()  # Or the next check could read this one's answer.
            raise
        finally:
            self._asked_at = None

    def stop(self) -> None:
        self._process = None
        self._resources.close()

    def _start(self) -> subprocess.Popen[bytes]:
        self.stop()
        ours, theirs = socket.socketpair()
        self._socket = self._resources.enter_context(ours)
        self._socket.settimeout(_TIMEOUT_SECONDS)
        self._reader = self._resources.enter_context(ours.makefile("rb"))
        command = [sys.executable, "-W", "ignore", "-m", schema_worker.__name__]
        with theirs:
            # In its own session, so that Ctrl-C doesn't fail a request that the server is finishing.
            process = subprocess.Popen(
                command, cwd=_IMPORT_ROOT, stdin=theirs.fileno(), stdout=theirs.fileno(), start_new_session=True
            )
        self._resources.enter_context(process)
        self._resources.callback(process.kill)
        self._process = process
        if not self._reader.readline():
            raise ChildProcessError("it didn't start")
        return process


@dataclass(slots=True)
class _Budget:
    get_caller: Callable[[], str]
    seconds: float


_budget: ContextVar[_Budget | None] = ContextVar("schema_budget", default=None)
_shared = [_Checker() for _ in range(3)]
_for_confined = [_Checker()]
_confined_until: dict[str, float] = {}
_released = threading.Condition()


@contextmanager
def checks_for(get_caller: Callable[[], str]) -> Iterator[None]:
    """Charge the block's checks to a caller, within one budget. It is named late, since a view authenticates it."""
    token = _budget.set(_Budget(get_caller, _BUDGET_SECONDS))
    try:
        yield
    finally:
        _budget.reset(token)


def run(request: str) -> Errors:
    """Run a check in a checker process. Raises `TooCostly`, or `Busy` if the check couldn't be run."""
    budget = _budget.get() or _Budget(lambda: "command", _BUDGET_SECONDS)
    if budget.seconds <= 0:
        raise Busy("Checking each `result_schema` has taken too long for one request. Try again.", by_caller=True)
    caller = budget.get_caller()
    checker = _acquire(caller)
    seconds = 0.0
    try:
        errors, seconds = checker.ask(request)
    except TooCostly:
        seconds = _CPU_SECONDS
        raise
    finally:
        budget.seconds -= seconds
        _release(checker, caller, was_slow=seconds > _CONFINE_AFTER_SECONDS)
    return errors


def _acquire(caller: str) -> _Checker:
    """Take a free checker. A caller that waits holds a request thread, so it never waits for a slow check."""
    give_up_at = time.monotonic() + _MAX_WAIT_SECONDS
    with _released:
        while True:
            is_confined = _confined_until.get(caller, 0) > time.monotonic()
            allowed = _for_confined if is_confined else _shared
            own = [checker for checker in _shared + _for_confined if checker.caller == caller]
            free = [checker for checker in allowed if checker.caller is None]
            if free and not own:
                checker = max(free, key=lambda checker: checker.is_started)
                checker.caller = caller
                return checker
            is_behind_slow = all(checker.is_on_slow_check for checker in own or allowed)
            if is_behind_slow or time.monotonic() > give_up_at:
                if own:
                    raise Busy("Your earlier `result_schema` check is still running. Try again.", by_caller=True)
                raise Busy(_UNAVAILABLE)
            _released.wait(_SLOW_SECONDS / 5)


def _release(checker: _Checker, caller: str, *, was_slow: bool) -> None:
    if was_slow:
        checker.stop()  # It may have grown, and Python rarely gives memory back.
    with _released:
        if was_slow:
            now = time.monotonic()
            for expired in [name for name, until in _confined_until.items() if until <= now]:
                del _confined_until[expired]
            _confined_until[caller] = now + _CONFINED_SECONDS
        checker.caller = None
        _released.notify_all()


@atexit.register
def _stop_idle() -> None:
    """A busy process ends by itself after its check, as all do if this process is killed."""
    with _released:
        for checker in _shared + _for_confined:
            if checker.caller is None:
                checker.stop()
