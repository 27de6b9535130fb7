"""The Celery task. Pending work is in the database, so a lost or repeated task is harmless."""

import threading

from celery import shared_task

from escalations.duties import DUTIES

_running = {name: threading.Lock() for name in DUTIES}


@shared_task(name="agency.run_duty")
def run_duty(name: str) -> None:
    """Run a duty unless it is already running here, so that a slow one can't fill the pool."""
    if name in DUTIES and _running[name].acquire(blocking=False):
        try:
            DUTIES[name].run()
        finally:
            _running[name].release()
