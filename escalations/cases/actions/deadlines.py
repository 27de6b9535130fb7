"""Requests apply expired deadlines too, so a deadline never waits for its duty."""

from django.db import transaction

from escalations import clock
from escalations.cases.actions.closing import lock
from escalations.models import Escalation


def enforce(escalation: Escalation) -> Escalation:
    """Apply the deadline if it has expired, and return the escalation."""
    if not escalation.is_overdue:
        return escalation
    with transaction.atomic():
        return lock(escalation)


def enforce_all() -> None:
    """Apply every expired deadline, in all queues: given one, SQLite would skip the deadline index."""
    overdue = Escalation.objects.open().filter(deadline_at__lte=clock.now())
    for escalation in overdue.only("task_id", "state", "deadline_at"):
        enforce(escalation)
