"""What a person draws on when reading or amending a brief."""

from django.db.models.functions import Length

from escalations.models import Attempt, BriefRevision, Escalation

_LATEST = 10
_MAX_LENGTH = 200_000


def latest_revisions(escalation: Escalation) -> list[BriefRevision]:
    """Oldest first, up to the one that it asks about or that its decision carries. Huge ones are left out."""
    decision = getattr(escalation, "decision", None)
    last = decision.brief if decision and decision.brief else escalation.brief
    revisions = BriefRevision.objects.filter(
        task_id=escalation.task_id, number__range=(last.number - _LATEST, last.number)
    )
    return list(revisions.alias(length=Length("content")).filter(length__lte=_MAX_LENGTH).order_by("number"))


def latest_results(escalation: Escalation, up_to: int) -> list[Attempt]:
    attempts = Attempt.objects.filter(task_id=escalation.task_id, number__range=(up_to - _LATEST, up_to), failed=True)
    small = attempts.alias(length=Length("result")).filter(length__lte=_MAX_LENGTH)
    return list(small.only("number", "result").order_by("number"))
