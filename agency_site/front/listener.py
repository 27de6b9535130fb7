"""Wakes parked polls when this or another process makes a decision."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import psycopg
from django.db import Error, close_old_connections, connection
from django.db.models import Max

from agency_site.front.parked import ParkedPolls
from escalations.cases.queries import busy_supervisor_ids, closed_or_held_ids
from escalations.events import wakeups
from escalations.models import Event

logger = logging.getLogger(__name__)

RECHECK_SECONDS = 5
_SQLITE_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Listener:
    loop: asyncio.AbstractEventLoop
    parked: ParkedPolls
    stopping: threading.Event

    def start(self) -> None:
        wakeups.listeners.append(self._wake)
        listen = self._listen_to_postgresql if connection.vendor == "postgresql" else self._poll_sqlite
        for work in (listen, self._recheck_periodically):
            threading.Thread(target=self._keep_running, args=(work,), name="listener", daemon=True).start()

    def _wake(self, *topics: str) -> None:
        if topics and not self.stopping.is_set():
            self.loop.call_soon_threadsafe(self.parked.wake, *topics)

    def _keep_running(self, work: Callable[[], None]) -> None:
        while not self.stopping.is_set():
            try:
                work()
            except (Error, psycopg.Error) as error:
                logger.warning("Waiting agents are woken late until the database is back: %s", error)
                self._wake_all_if_down()
                time.sleep(1)

    def _wake_all_if_down(self) -> None:
        """If the database is down, wake every poll, so that it gets its 503 now."""
        close_old_connections()
        try:
            connection.ensure_connection()
        except Error:
            self._wake(*self.parked.topics())
        close_old_connections()

    def _listen_to_postgresql(self) -> None:
        # A dedicated connection: the pool would hand its own to someone else.
        parameters = {**connection.get_connection_params(), "application_name": "agency-listener"}
        with psycopg.connect(**parameters, autocommit=True) as dedicated:
            dedicated.execute(f"LISTEN {wakeups.CHANNEL}")
            self._recheck()  # Catch up on decisions made while disconnected.
            while not self.stopping.is_set():
                for notify in dedicated.notifies(timeout=30):
                    self._wake(notify.payload)
                dedicated.execute("SELECT 1")  # Detects a dropped connection.

    def _poll_sqlite(self) -> None:
        """SQLite has no NOTIFY, but its writes are serialised, so events appear in id order."""
        seen = self._newest_event()
        seen_version = None
        while not self.stopping.wait(_SQLITE_POLL_SECONDS):
            with connection.cursor() as cursor:
                version = cursor.execute("PRAGMA data_version").fetchone()
            if version == seen_version:
                continue
            seen_version = version
            after = seen
            seen = self._newest_event()
            if self.parked.topics():
                waking = Event.objects.filter(pk__gt=after, pk__lte=seen, type__in=wakeups.WAKING_EVENTS)
                rows = waking.values_list("type", "escalation__public_id", "escalation__waiting_on")
                self._wake(*filter(None, {wakeups.get_topic(*row) for row in rows}))

    def _newest_event(self) -> int:
        return Event.objects.aggregate(newest=Max("pk"))["newest"] or 0

    def _recheck_periodically(self) -> None:
        while not self.stopping.wait(RECHECK_SECONDS):
            self._recheck()

    def _recheck(self) -> None:
        topics = self.parked.topics()
        self._wake(*closed_or_held_ids([topic for topic in topics if not topic.startswith(wakeups.INBOX)]))
        if wakeups.INBOX in topics:
            self._wake(*map(wakeups.inbox_topic, busy_supervisor_ids()))
        close_old_connections()
