from django.db.models import QuerySet

from escalations.models import Escalation


def narrow(escalations: QuerySet[Escalation], query: str, *, with_notes: bool) -> QuerySet[Escalation]:
    return escalations.filter(summary__icontains=query)
