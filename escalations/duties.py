"""The background jobs, and the threads that run them inside `agency serve` when there is no broker."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from django.db import InterfaceError, OperationalError, close_old_connections

from escalations import clock
from escalations.accounts.duties import clear_expired_logins
from escalations.advisor.duties import advise_all
from escalations.audit.actions import seal_events, seal_stragglers
from escalations.batches.duties import advance_batches
from escalations.callbacks.duties import send_callbacks
from escalations.cases.actions import claims, deadlines, holds
from escalations.insights import rollups
from escalations.intake.actions import routing
from escalations.models import Heartbeat
from escalations.oncall.actions import checks, delivery
from escalations.oncall.duties import run_paging
from escalations.oncall.queries.messages import PAGING_DUTY
from escalations.outages.actions.reminders import remind_of_unfetched
from escalations.outages.duties import heal_outages
from escalations.reminders.duties import send_reminders
from escalations.retention.actions import apply_retention
from escalations.search.actions import index_in_background
from escalations.slack.updates import update_messages
from escalations.submissions import actions as submissions

_HEARTBEAT_SECONDS = 10

logger = logging.getLogger("escalations.duties.threads")  # Released name: log filters may match it.


@dataclass(slots=True)
class Duty:
    """`work` must find what is due in the database, be cheap when idle, and be safe to run concurrently."""

    name: str
    work: Callable[[], object]
    every_seconds: float
    _last_beat: float | None = field(default=None, init=False)

    def run(self) -> None:
        self.work()
        if self._last_beat is None or time.monotonic() - self._last_beat >= _HEARTBEAT_SECONDS:
            beat = Heartbeat(duty=self.name, at=clock.now())
            Heartbeat.objects.bulk_create([beat], update_conflicts=True, unique_fields=["duty"], update_fields=["at"])
            self._last_beat = time.monotonic()


# The names are released: they appear in Celery schedules and metrics.
DUTIES = {
    duty.name: duty
    for duty in (
        Duty("deadlines", deadlines.enforce_all, every_seconds=1),
        Duty("logins", clear_expired_logins, every_seconds=60),
        Duty("submissions", submissions.prune, every_seconds=60),
        Duty("drafts", holds.delete_old_drafts, every_seconds=3600),
        Duty("supervisor-timeouts", routing.pass_up_unanswered, every_seconds=1),
        Duty("claims", claims.expire_claims, every_seconds=2),
        Duty("snoozes", claims.end_snoozes, every_seconds=2),
        Duty(PAGING_DUTY, run_paging, every_seconds=0.5),
        Duty("paging-checks", checks.check_pagings, every_seconds=5),
        Duty("delivery-log", delivery.prune, every_seconds=3600),
        Duty("slack-updates", update_messages, every_seconds=0.5),
        Duty("callbacks", send_callbacks, every_seconds=1),
        Duty("batches", advance_batches, every_seconds=1),
        Duty("outages", heal_outages, every_seconds=1),
        Duty("outage-reminders", remind_of_unfetched, every_seconds=30),
        Duty("reminders", send_reminders, every_seconds=5),
        Duty("sealing", seal_events, every_seconds=2),
        Duty("sealing-stragglers", seal_stragglers, every_seconds=3600),
        Duty("search-index", index_in_background, every_seconds=1),
        Duty("tallies", rollups.update_rollups, every_seconds=15),
        Duty("retention", apply_retention, every_seconds=60),
        Duty("advisor", advise_all, every_seconds=3),
    )
}


def start(stopping: threading.Event) -> None:
    """Start a thread for each duty, so that a slow one delays no other."""
    for duty in DUTIES.values():
        threading.Thread(target=_repeat, args=(duty, stopping), name=f"duty-{duty.name}", daemon=True).start()


def _repeat(duty: Duty, stopping: threading.Event) -> None:
    while not stopping.is_set():
        try:
            duty.run()
        except (OperationalError, InterfaceError) as error:
            logger.warning("The duty %s waits for the database: %s", duty.name, error)
        except Exception:
            logger.exception("The duty %s failed", duty.name)
        finally:
            close_old_connections()  # Returns the connection to the pool.
        stopping.wait(duty.every_seconds)
