"""A deadline that has passed holds, whether or not a duty has got to it yet."""

from django.db import transaction

from escalations import clock
from escalations.cases.actions.closing import lock
from escalations.models import Escalation


def enforce(escalation: Escalation) -> Escalation:
    """The escalation, decided first if it is overdue."""
    if not escalation.is_overdue:
        return escalation
    with transaction.atomic():
        return lock(escalation)


def enforce_all() -> None:
    """Of every queue: narrowed to one, SQLite would read all its open rows rather than the index of deadlines."""
    overdue = Escalation.objects.open().filter(deadline_at__lte=clock.now())
    for escalation in overdue.only("task_id", "state", "deadline_at"):
        enforce(escalation)
