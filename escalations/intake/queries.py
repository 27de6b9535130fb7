from collections import Counter
from dataclasses import dataclass

from escalations.models import Attempt, Task

SAMPLED_TASKS = 1000
SAMPLED_ERRORS = 1000


@dataclass(frozen=True, slots=True)
class Ambiguity:
    """How many recent errors triage couldn't classify."""

    errors: int
    ambiguous: int
    most_common: list[tuple[str, int]]

    @property
    def share(self) -> float | None:
        return self.ambiguous / self.errors if self.errors else None


def recent_ambiguity(queue_ids: list[int]) -> Ambiguity:
    """Sample the latest errors of the latest tasks, so that the cost is bounded."""
    tasks = Task.objects.filter(queue_id__in=queue_ids).order_by("-pk").values("pk")[:SAMPLED_TASKS]
    errors = Attempt.objects.filter(task__in=tasks, failed=True).exclude(error_class="").order_by("-pk")
    rows = list(errors.values_list("error_class", "fingerprint", "headline")[:SAMPLED_ERRORS])
    ambiguous = [(fingerprint, headline) for error_class, fingerprint, headline in rows if error_class == "ambiguous"]
    headlines = dict(ambiguous)
    counts = Counter(fingerprint for fingerprint, _ in ambiguous)
    most_common = [(headlines[fingerprint], times) for fingerprint, times in counts.most_common(10)]
    return Ambiguity(len(rows), len(ambiguous), most_common)
