"""Celery's way in. A task only says "now": the work is in rows, so a lost or repeated one does no harm."""

import threading

from celery import shared_task

from escalations.duties import DUTIES

_running = {name: threading.Lock() for name in DUTIES}


@shared_task(name="agency.run_duty")
def run_duty(name: str) -> None:
    """A duty that is still running here is skipped, so that a slow one can't fill the worker's pool."""
    if name in DUTIES and _running[name].acquire(blocking=False):
        try:
            DUTIES[name].run()
        finally:
            _running[name].release()
