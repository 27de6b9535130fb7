"""The sockets and the worker processes of `agency serve`."""

import os
import resource
import socket
import sys
from contextlib import suppress
from typing import Any

from uvicorn import Config
from uvicorn.supervisors import Multiprocess

BACKLOG = 8192


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def allow_many_sockets() -> None:
    """Each waiting agent holds one."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


class Workers(Multiprocess):
    def __init__(self, config: Config, listener: socket.socket) -> None:
        super().__init__(config, _Listeners([listener]))

    def init_processes(self) -> None:
        super().init_processes()
        self._give_each_a_core()

    def keep_subprocess_alive(self) -> None:
        super().keep_subprocess_alive()
        self._give_each_a_core()

    def _give_each_a_core(self) -> None:
        """Only if they match in number. A worker's threads take turns, and handing over between cores is slow."""
        if sys.platform == "linux" and len(cores := sorted(os.sched_getaffinity(0))) == len(self.processes):
            for process, core in zip(self.processes, cores, strict=True):
                if process.pid:
                    with suppress(OSError):
                        os.sched_setaffinity(process.pid, {core})


class _Listeners(list[socket.socket]):
    """The shared listener. A worker, which gets this list by pickle, adds one of its own on the same port.

    On a shared one alone, the first worker to wake takes a whole burst of connections, and keeps them while the others
    idle. Linux deals connections out evenly among separate ones. The shared one queues callers until a worker is up.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return _with_own_listener, tuple(self)


def _with_own_listener(shared: socket.socket) -> list[socket.socket]:
    if sys.platform == "linux":
        with suppress(OSError):
            # Set only now that it is bound, so that a second server is still told that the port is taken.
            shared.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            return [shared, _bind_beside(shared)]
    return [shared]


def _bind_beside(shared: socket.socket) -> socket.socket:
    """uvicorn makes it listen once the worker is ready. Any sooner, and its share of the callers would have to wait."""
    own = socket.socket(shared.family)
    own.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    own.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    own.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if shared.family == socket.AF_INET6:
        own.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)  # As `create_server` made the shared one.
    own.bind(shared.getsockname())
    return own
