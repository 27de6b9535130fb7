"""The failures that one message about an incident covers."""

from django.db.models import Max, Q
from django.utils.functional import cached_property

from escalations.lib.json import codec
from escalations.models import Escalation, EscalationQuerySet, Kind, Severity, State
from escalations.models.batches import Batch, BatchMember
from escalations.models.incident_ids import parse_outage_key
from escalations.models.oncall import Paging


class Incident:
    """The failures of one paging. When the error returns after they have all closed, that is another message."""

    def __init__(self, paging: Paging) -> None:
        self.paging = paging
        self.outage_id = parse_outage_key(paging.key)

    @property
    def members(self) -> EscalationQuerySet:
        paging = self.paging
        is_critical = Q(severity=Severity.CRITICAL)  # Such a failure pages as if no outage held it.
        if self.outage_id:
            has_key = Q(outage=self.outage_id) & ~is_critical
        else:
            has_key = Q(kind=Kind.FAILURE, fingerprint=paging.key) & (Q(outage=None) | is_critical)
        if paging.ended_at:
            in_time = Q(closed_at__range=(paging.started_at, paging.ended_at))
        else:
            in_time = Q(state=State.OPEN) | Q(closed_at__gte=paging.started_at)
        return Escalation.objects.filter(
            has_key, in_time, queue=paging.queue_id, waiting_on=None, pk__lte=paging.newest_id
        )

    @cached_property
    def batch(self) -> Batch | None:
        """The latest that took any of them, wherever it was started."""
        latest = BatchMember.objects.filter(escalation__in=self.members).aggregate(pk=Max("batch"))["pk"]
        return (
            latest
            and Batch.objects.select_related("author").defer("content", "masked_content").filter(pk=latest).first()
        )

    def digest(self, last: int) -> str:
        """It changes if a failure up to `last` joins or leaves, but not if one closes."""
        return codec.digest(sorted(self.members.filter(pk__lte=last).values_list("public_id", flat=True)))

    def worst_open(self) -> Escalation | None:
        return self.members.open().select_related("queue", "agent", "task").order_by("-severity", "pk").first()
