from escalations.batches.actions import progress
from escalations.lib.json.schema_checkers import checks_for
from escalations.models.batches import Batch


def advance_batches() -> None:
    """Step the running batches in turn, so that a large one delays no other, until nothing is due."""
    running = Batch.objects.filter(state__in=[Batch.State.TRYING, Batch.State.RELEASING]).select_related("author")
    while [batch for batch in running.order_by("pk") if _step(batch)]:
        pass


def _step(batch: Batch) -> bool:
    with checks_for(lambda: f"batch {batch.pk}"):
        return progress.step(batch)
