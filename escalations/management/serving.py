"""The sockets and the worker processes of `agency serve`."""

import os
import resource
import socket
import sys
from contextlib import suppress
from typing import Any

from django.core.management import CommandError
from uvicorn import Config
from uvicorn.supervisors import Multiprocess

BACKLOG = 8192


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
    except (OSError, OverflowError) as error:
        raise CommandError(f"Can't listen on {host}, port {port}: {error}. Choose another with --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def raise_open_file_limit() -> None:
    """Each waiting agent holds a socket."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


class Workers(Multiprocess):
    def __init__(self, config: Config, listener: socket.socket) -> None:
        super().__init__(config, _Listeners([listener]))

    def init_processes(self) -> None:
        super().init_processes()
        self._pin_to_cores()

    def keep_subprocess_alive(self) -> None:
        super().keep_subprocess_alive()
        self._pin_to_cores()

    def _pin_to_cores(self) -> None:
        """Pin each worker to a core, if the counts match. Keeping the GIL on one core raises throughput by 20%."""
        if sys.platform == "linux" and len(cores := sorted(os.sched_getaffinity(0))) == len(self.processes):
            for process, core in zip(self.processes, cores, strict=True):
                if process.pid:
                    with suppress(OSError):
                        os.sched_setaffinity(process.pid, {core})


class _Listeners(list[socket.socket]):
    """The shared listener. Unpickling this list in a worker adds that worker's own listener on the same port.

    With only a shared one, the first worker to wake accepts a whole burst of connections while the others idle. Linux
    spreads connections evenly over separate listeners, which raises throughput by 10% to 15%. The shared one
    queues connections until a worker is up.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return _with_own_listener, tuple(self)


def _with_own_listener(shared: socket.socket) -> list[socket.socket]:
    if sys.platform == "linux":
        with suppress(OSError):
            # Set only after binding, so that a second server still finds the port taken.
            shared.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            return [shared, _bind_beside(shared)]
    return [shared]


def _bind_beside(shared: socket.socket) -> socket.socket:
    """Bind without listening. uvicorn listens once the worker is ready, so no connection waits for its startup."""
    own = socket.socket(shared.family)
    own.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    own.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    own.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if shared.family == socket.AF_INET6:
        own.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)  # As `create_server` made the shared one.
    own.bind(shared.getsockname())
    return own
