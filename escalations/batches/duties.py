from escalations.batches.actions import progress
from escalations.models.incidents import Batch


def advance_batches() -> None:
    """A step of each running batch in turn, so that a big one holds up no other, until none has anything due."""
    running = Batch.objects.filter(state__in=[Batch.State.TRYING, Batch.State.RELEASING]).select_related("author")
    while [batch for batch in running.order_by("pk") if progress.step(batch)]:
        pass
