from django.db.models import Q, QuerySet

from escalations.models import Escalation, Transcript
from escalations.queries.access import Member


def visible_transcripts(member: Member) -> QuerySet[Transcript]:
    return Transcript.objects.filter(task__queue_id__in=member.queue_ids).select_related("task", "escalation")


def transcript_of(escalation: Escalation) -> Transcript | None:
    """Its latest, or else the last that a try leading up to it brought."""
    leading_up = Q(escalation=None, created_at__lte=escalation.created_at)
    ids = Transcript.objects.filter(Q(escalation=escalation) | leading_up, task_id=escalation.task_id).values("pk")
    # In a subquery, so that the database sorts ids and not whole transcripts.
    return Transcript.objects.filter(pk__in=ids.order_by("-pk")[:1]).first()
