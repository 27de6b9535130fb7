"""A deadline that has passed holds, whether or not a duty has got to it yet."""

from django.db import transaction
from django.db.models import QuerySet

from escalations import clock
from escalations.actions.closing import lock
from escalations.models import Escalation, State


def settle(escalation: Escalation) -> Escalation:
    """The escalation, decided first if it is overdue."""
    if not escalation.is_overdue:
        return escalation
    with transaction.atomic():
        return lock(escalation)


def settle_all(escalations: QuerySet[Escalation]) -> None:
    overdue = escalations.filter(state=State.OPEN, deadline_at__lte=clock.now())
    for escalation in overdue.select_related(None).only("task_id", "state", "deadline_at"):
        settle(escalation)
