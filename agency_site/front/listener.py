"""Hears of decisions that other processes make."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import psycopg
from django.db import Error, close_old_connections, connection
from django.db.models import Max

from escalations.cases.queries import closed_among
from escalations.events import wakeups
from escalations.models import Event

logger = logging.getLogger(__name__)

RECHECK_SECONDS = 5
_SQLITE_LOOK_SECONDS = 0.05


@dataclass(frozen=True)
class Listener:
    _wake: Callable[[str], None]
    _wake_all: Callable[[], None]
    _topics: Callable[[], list[str]]
    _stopping: threading.Event

    def start(self) -> None:
        listen = self._listen_to_postgresql if connection.vendor == "postgresql" else self._follow_sqlite
        for work in (listen, self._recheck_slowly):
            threading.Thread(target=self._keep_at, args=(work,), name="listener", daemon=True).start()

    def _keep_at(self, work: Callable[[], None]) -> None:
        while not self._stopping.is_set():
            try:
                work()
            except (Error, psycopg.Error) as error:
                logger.warning("Waiting agents are woken late until the database is back: %s", error)
                self._turn_polls_away_if_need_be()
                time.sleep(1)

    def _turn_polls_away_if_need_be(self) -> None:
        """Woken while the database is away, they get their 503 now, rather than when their wait ends."""
        close_old_connections()
        try:
            connection.ensure_connection()
        except Error:
            self._wake_all()
        close_old_connections()

    def _listen_to_postgresql(self) -> None:
        # Its own connection, outside the pool, which would hand it to someone else.
        parameters = {**connection.get_connection_params(), "application_name": "agency-listener"}
        with psycopg.connect(**parameters, autocommit=True) as listening:
            listening.execute(f"LISTEN {wakeups.CHANNEL}")
            self._recheck()  # For what was decided while nobody listened.
            while not self._stopping.is_set():
                for notice in listening.notifies(timeout=30):
                    self._wake(notice.payload)
                listening.execute("SELECT 1")  # A cut connection can otherwise look like a quiet one.

    def _follow_sqlite(self) -> None:
        """SQLite has no NOTIFY, but its writers take turns, so the events appear in the order of their ids."""
        seen, version = self._newest_event(), None
        while not self._stopping.wait(_SQLITE_LOOK_SECONDS):
            with connection.cursor() as cursor:
                before, version = version, cursor.execute("PRAGMA data_version").fetchone()
            if version == before:
                continue
            after, seen = seen, self._newest_event()
            if self._topics():
                waking = Event.objects.filter(pk__gt=after, pk__lte=seen, type__in=wakeups.WAKING_EVENTS)
                for event_type, public_id in waking.values_list("type", "escalation__public_id"):
                    self._wake(wakeups.topic_of(event_type, public_id))

    def _newest_event(self) -> int:
        return Event.objects.aggregate(newest=Max("pk"))["newest"] or 0

    def _recheck_slowly(self) -> None:
        while not self._stopping.wait(RECHECK_SECONDS):
            self._recheck()

    def _recheck(self) -> None:
        for public_id in closed_among(self._topics()):
            self._wake(public_id)
        self._wake(wakeups.INBOX)
        close_old_connections()
