"""Requests apply expired deadlines and due holds too, so neither waits for its duty."""

from django.db import transaction

from escalations import clock
from escalations.cases.actions.closing import lock
from escalations.models import Escalation


def enforce(escalation: Escalation) -> Escalation:
    """Apply its hold or deadline if that is due, and return the escalation."""
    if not escalation.is_overdue:
        return escalation
    with transaction.atomic():
        return lock(escalation)


def enforce_all() -> None:
    """Apply all that are due, in every queue: given one, SQLite would skip the timer's index."""
    timers = Escalation.objects.open().only("task_id", "state", "deadline_at", "held_until")
    now = clock.now()
    for escalation in timers.filter(held_until__lte=now).union(timers.filter(deadline_at__lte=now)):
        enforce(escalation)
