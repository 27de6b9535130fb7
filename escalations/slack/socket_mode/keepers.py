"""Threads in `agency serve` that keep each app connected, and follow changes to its settings."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING
from uuid import uuid4

from django.db import InterfaceError, OperationalError, close_old_connections

from escalations.lib.outbound.errors import DeliveryError
from escalations.models.slack import SlackApp
from escalations.slack.socket_mode import leases

if TYPE_CHECKING:
    from escalations.slack.socket_mode.connection import Connection

POLL_SECONDS = 2.0
FIRST_RETRY_SECONDS = 1.0
_MAX_RETRY_SECONDS = 30.0
_SWITCHED_OFF = "Socket Mode was switched off in the app’s settings in Slack."

logger = logging.getLogger("escalations.slack")


def start(stopping: threading.Event) -> threading.Thread:
    """Return a thread that ends after `stopping` is set, once every connection is closed."""
    thread = threading.Thread(target=_supervise, args=(stopping,), name="slack", daemon=True)
    thread.start()
    return thread


def _supervise(stopping: threading.Event) -> None:
    keepers: dict[str, _Keeper] = {}
    while not stopping.is_set():
        keepers = {app_id: keeper for app_id, keeper in keepers.items() if keeper.is_alive()}
        with _logging_errors():
            for app_id in set(leases.socket_apps().values_list("app_id", flat=True)) - set(keepers):
                keepers[app_id] = _Keeper(app_id, stopping)
                keepers[app_id].start()
        stopping.wait(POLL_SECONDS)
    for keeper in keepers.values():
        keeper.wake.set()
    for keeper in keepers.values():
        keeper.join()


class _Keeper(threading.Thread):
    """Keeps one app connected while this process has its lease. Ends when no queue uses the app."""

    def __init__(self, app_id: str, stopping: threading.Event) -> None:
        super().__init__(name=f"slack-{app_id}", daemon=True)
        self.wake = threading.Event()
        self._app_id = app_id
        self._stopping = stopping
        self._lease = uuid4()
        self._connections: list[Connection] = []  # The newest is last. Slack still uses the one before for a while.
        self._saved_at: datetime | None = None
        self._problem = ""
        self._retry_seconds = FIRST_RETRY_SECONDS
        self._retry_at = 0.0

    def run(self) -> None:
        while not self._stopping.is_set():
            self.wake.clear()
            with _logging_errors():
                if (app := leases.leased_app(self._app_id)) is None:
                    break
                self._keep(app)
            self.wake.wait(POLL_SECONDS)
        with _logging_errors():
            leases.release(self._lease)
        self._close(self._connections)

    def _keep(self, app: SlackApp) -> None:
        if app.saved_at != self._saved_at:
            self._reset()
            self._saved_at = app.saved_at
        if any(each.disconnect_reason == "link_disabled" for each in self._connections):
            self._report(_SWITCHED_OFF)
            self._close(self._connections)
        self._close([each for each in self._connections if not each.is_connected()])
        connected = any(each.is_greeted for each in self._connections)
        if connected:
            self._problem = ""
        if not leases.hold(app, self._lease, connected=connected, problem=self._problem):
            self._reset()
        elif all(each.disconnect_reason for each in self._connections) and time.monotonic() >= self._retry_at:
            close_old_connections()  # Connecting can take seconds.
            self._connect(app)
            self.wake.set()

    def _connect(self, app: SlackApp) -> None:
        from escalations.slack.socket_mode.connection import Connection  # slack_sdk is slow to import.

        self._delay_next_try()
        self._close(self._connections[:-1])
        connection = Connection(app, self.wake.set)
        self._connections.append(connection)  # If it fails to open, the next pass closes it.
        try:
            connection.open()
        except DeliveryError as error:
            self._report(str(error))
            if error.retry_after:
                self._retry_at = time.monotonic() + error.retry_after.total_seconds()
        except Exception:
            self._report("The server’s log has an unexpected error.")
            raise

    def _delay_next_try(self) -> None:
        """Back off after a success too, in case Slack accepts each connection and then drops it."""
        now = time.monotonic()
        if now - self._retry_at > _MAX_RETRY_SECONDS:
            self._retry_seconds = FIRST_RETRY_SECONDS
        self._retry_at = now + self._retry_seconds
        self._retry_seconds = min(2 * self._retry_seconds, _MAX_RETRY_SECONDS)

    def _report(self, problem: str) -> None:
        if problem != self._problem:
            logger.warning("The Slack app %s isn't connected: %s", self._app_id, problem)
        self._problem = problem

    def _reset(self) -> None:
        self._close(self._connections)
        self._problem = ""
        self._retry_at = 0.0

    def _close(self, connections: list["Connection"]) -> None:
        self._connections = [each for each in self._connections if each not in connections]
        for connection in connections:
            connection.close()


@contextmanager
def _logging_errors() -> Iterator[None]:
    try:
        yield
    except (OperationalError, InterfaceError) as error:
        logger.warning("Socket Mode waits for the database: %s", error)
    except Exception:
        logger.exception("Socket Mode failed")
    finally:
        close_old_connections()
