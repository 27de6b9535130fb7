"""Finds the failures after which a retry could do something twice."""

from collections.abc import Collection
from typing import Any

from django.db.models import Q

from escalations.models import Attempt, Escalation

_REFUSED_OUTRIGHT = ("permanent", "validation")
_WENT_WELL = Q(failure_type__in=["", "success"], escalation=None)


def in_doubt(escalation_ids: Collection[int]) -> set[int]:
    """Those of these failures in whose round a write went wrong, and may have taken effect all the same.

    The `reason` doesn't tell: `POST /escalations` skips triage, and triage may escalate for another reason first.
    """
    tasks = Escalation.objects.filter(pk__in=escalation_ids).values("task_id")
    attempts = Attempt.objects.filter(task_id__in=tasks)
    own = attempts.filter(escalation_id__in=escalation_ids).values_list("task_id", "round", "escalation_id")
    failure_of = {(task_id, number): pk for task_id, number, pk in own.distinct() if pk}
    doubtful = attempts.filter(round__in={number for _, number in failure_of}, operation__isnull=False)
    doubtful = doubtful.exclude(_WENT_WELL).exclude(error_class__in=_REFUSED_OUTRIGHT)
    rows = doubtful.values_list("task_id", "round", "operation")
    unsafe = {(task_id, number) for task_id, number, operation in rows if _unrepeatable(operation or {})}
    return {pk for its_round, pk in failure_of.items() if its_round in unsafe}


def _unrepeatable(operation: dict[str, Any]) -> bool:
    return operation.get("effect") in ("write", "destructive") and not operation.get("idempotent")
