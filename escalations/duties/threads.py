"""Runs the duties inside `agency serve`, when there is no broker."""

import logging
import threading

from django.db import InterfaceError, OperationalError, close_old_connections

from escalations.duties.duty import Duty
from escalations.duties.registry import DUTIES

logger = logging.getLogger(__name__)


def start(stopping: threading.Event) -> None:
    """A thread for each, so that a slow one delays no other."""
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
            close_old_connections()  # Gives a pooled connection back.
        stopping.wait(duty.every_seconds)
