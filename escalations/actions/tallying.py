"""Keeps the counts of each full block of rows, so that the insights count only the latest rows afresh."""

from collections.abc import Collection
from datetime import timedelta

from django.db import transaction

from escalations import clock
from escalations.models.audit import Seal, Tally, TallyProgress
from escalations.queries import chain, counting
from escalations.queries.counting import ATTEMPTS, ESCALATIONS, Source

_CHANGES_COUNTS = [f"escalation.{verb}" for verb in ("opened", "claimed", "decided", "withdrawn")] + [
    "decision.outcome"
]
_SEALS_AT_ONCE = 20_000
# By then, a transaction that took one of a block's ids has committed.
_SETTLED = timedelta(seconds=20)


def keep_up() -> None:
    while _recount_changed():
        pass
    for source in (ESCALATIONS, ATTEMPTS):
        while _count_next_block(source):
            pass


def _count_next_block(source: Source) -> bool:
    progress = TallyProgress.objects.filter(source=source.name).first()
    block = progress.blocks if progress else 0
    beyond = source.rows.filter(pk__gte=(block + 1) * counting.BLOCK).order_by("pk")
    filled_at = beyond.values_list("created_at", flat=True).first()
    if filled_at is None or filled_at > clock.now() - _SETTLED:
        return False
    if progress is None:
        start = {"seal_position": chain.head().position}
        progress, _ = TallyProgress.objects.get_or_create(source=source.name, defaults=start)
        return True
    return _store(source, [block], progress, blocks=block + 1)


def _recount_changed() -> bool:
    """Follows the seals rather than the events, as only they are numbered in the order of committing."""
    if not (progress := TallyProgress.objects.filter(source=ESCALATIONS.name).first()):
        return False
    through = min(chain.head().position, progress.seal_position + _SEALS_AT_ONCE)
    if through <= progress.seal_position:
        return False
    seals = Seal.objects.filter(position__gt=progress.seal_position, position__lte=through)
    changed = {
        escalation // counting.BLOCK
        for type, escalation in seals.values_list("event__type", "event__escalation")
        if escalation and type in _CHANGES_COUNTS
    }
    return _store(ESCALATIONS, [block for block in changed if block < progress.blocks], progress, seal_position=through)


def _store(source: Source, recount: Collection[int], progress: TallyProgress, **advance: int) -> bool:
    """Unless another process has moved on meanwhile, whose counts may be newer."""
    tallies = [
        Tally(source=source.name, block=block, queue_id=queue, day=day, counts=counts)
        for block in recount
        for (queue, day), counts in source.count(
            source.rows.filter(pk__gte=block * counting.BLOCK, pk__lt=(block + 1) * counting.BLOCK)
        ).items()
    ]
    with transaction.atomic():
        unmoved = TallyProgress.objects.filter(
            pk=progress.pk, blocks=progress.blocks, seal_position=progress.seal_position
        )
        if not unmoved.update(**advance):
            return False
        Tally.objects.filter(source=source.name, block__in=recount).delete()
        Tally.objects.bulk_create(tallies)
    return True
