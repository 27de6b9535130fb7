"""Batches that a member may see, and how far they have got."""

from django.db.models import Count, Exists, Min, OuterRef, Q, QuerySet
from django.http import Http404

from escalations.accounts.access import Member
from escalations.incidents.queries import error_headlines
from escalations.models import Escalation, EscalationQuerySet, Outcome, Role, State
from escalations.models.incidents import Batch, BatchMember

_LEFT_OPEN = Q(state=BatchMember.State.REMAINING, escalation__state=State.OPEN)


def visible_batches(member: Member) -> QuerySet[Batch]:
    """One that spans several queues shows only to those who are in all of them."""
    foreign = Batch.queues.through.objects.filter(batch=OuterRef("pk")).exclude(queue_id__in=member.queue_ids)
    return Batch.objects.filter(~Exists(foreign)).select_related("author")


def get_batch_or_404(member: Member, public_id: str, role: Role = Role.AUDITOR) -> Batch:
    batch = visible_batches(member).filter(public_id=public_id).prefetch_related("queues").first()
    if batch is None:
        raise Http404
    for queue in batch.queues.all():
        member.require(role, queue.pk)
    return batch


def member_counts(batches: list[Batch]) -> dict[int, dict[str, int]]:
    """By batch: how many are `decided`, `skipped`, `remaining`, `still_open`, `worked` and `failed`."""
    decided = Q(state=BatchMember.State.DECIDED)
    counts = {state: Count("pk", filter=Q(state=state)) for state in BatchMember.State.values} | {
        "still_open": Count("pk", filter=_LEFT_OPEN),
        "worked": Count("pk", filter=decided & Q(escalation__outcome=Outcome.WORKED)),
        "failed": Count("pk", filter=decided & Q(escalation__outcome=Outcome.FAILED)),
    }
    rows = BatchMember.objects.filter(batch__in=batches).values("batch_id").annotate(**counts)
    empty = {batch.pk: dict.fromkeys(counts, 0) for batch in batches}
    return empty | {row["batch_id"]: dict(row) for row in rows}


def summaries(batches: list[Batch]) -> dict[int, str]:
    """By batch: the error of its oldest member."""
    members = BatchMember.objects.filter(batch__in=batches)
    oldest = dict(members.values_list("batch_id").annotate(oldest=Min("escalation_id")))
    headlines = error_headlines(list(oldest.values()))
    return {batch_id: headlines[pk] for batch_id, pk in oldest.items()}


def canaries_fetched(batch: Batch) -> int:
    return batch.members.filter(is_canary=True, escalation__fetched_at__isnull=False).count()


def escalations_of(members: QuerySet[BatchMember]) -> EscalationQuerySet:
    return Escalation.objects.filter(pk__in=members.values("escalation_id"))


def left_open(batch: Batch) -> EscalationQuerySet:
    return escalations_of(batch.members.filter(_LEFT_OPEN))


def pending_batches(member: Member, escalations: EscalationQuerySet) -> QuerySet[Batch]:
    """The batches that have yet to decide some of these, or that stopped before they did; newest first."""
    held = BatchMember.objects.filter(_LEFT_OPEN, escalation__in=escalations.values("pk"))
    return visible_batches(member).filter(pk__in=held.values("batch_id")).order_by("-pk")


def batches_needing_attention(member: Member) -> QuerySet[Batch]:
    """Their own, whose canaries failed or are silent, while something in them is still open."""
    left = BatchMember.objects.filter(_LEFT_OPEN, batch=OuterRef("pk"))
    return visible_batches(member).filter(Exists(left), author=member.user, needs_author=True).order_by("-pk")
