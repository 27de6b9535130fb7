"""Tasks, whether or not they ever escalated."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery, Sum

from escalations.models import Attempt, Escalation, Task
from escalations.queries.access import Member
from escalations.queries.cursors import Page

SAMPLED_TASKS = 1000
SAMPLED_ERRORS = 1000


def visible_tasks(member: Member) -> QuerySet[Task]:
    return Task.objects.filter(queue_id__in=member.queue_ids).select_related("agent", "queue")


def with_latest_headline(tasks: QuerySet[Task]) -> QuerySet[Task]:
    latest = Attempt.objects.filter(task=OuterRef("pk"), number=OuterRef("attempt_count"))
    return tasks.annotate(headline=Subquery(latest.values("headline")[:1]))


def narrow(
    tasks: QuerySet[Task],
    *,
    q: str = "",
    state: str = "",
    escalated: str = "",
    agent: str = "",
    queue: str = "",
    run: str = "",
) -> QuerySet[Task]:
    exact = {"state": state, "agent__name": agent, "queue__name": queue, "run_id": run}
    tasks = tasks.filter(**{lookup: value for lookup, value in exact.items() if value})
    if run:
        tasks = tasks.filter(run_id__gt="")  # Spelled out, or SQLite won't use the partial index.
    if q:
        tasks = tasks.filter(Q(name__icontains=q) | Q(goal__icontains=q) | Q(run_id=q))
    if escalated:
        has_escalated = Exists(Escalation.objects.filter(task=OuterRef("pk")))
        tasks = tasks.filter(~has_escalated if escalated == "never" else has_escalated)
    return tasks


def newest_tasks(tasks: QuerySet[Task], before: int | None, limit: int) -> Page[Task]:
    """Paged by id, which is the order in which tasks began, and is indexed."""
    # The ids come first. Over several queues, SQLite would otherwise join and sort every row.
    ids = (tasks if before is None else tasks.filter(pk__lt=before)).order_by("-pk").values("pk")[: limit + 1]
    page = Task.objects.filter(pk__in=ids).select_related("agent", "queue")
    items = list(with_latest_headline(page).order_by("-pk"))
    return Page(items[:limit], str(items[limit - 1].pk) if len(items) > limit else None)


def cost_of(task: Task) -> float | None:
    cost: float | None = task.attempts.aggregate(cost=Sum("cost_usd"))["cost"]
    return cost


def as_tree(tasks: Iterable[Task]) -> list[tuple[Task, int]]:
    """Each task once, under its parent, with its depth. Agents may name a missing parent, or make a cycle."""
    tasks = list(tasks)
    by_id = {(task.queue_id, task.name): task for task in reversed(tasks)}
    by_id |= {(task.queue_id, task.brief_id): task for task in reversed(tasks) if task.brief_id}
    children: dict[Task | None, list[Task]] = {}
    for task in tasks:
        children.setdefault(by_id.get((task.queue_id, task.parent_brief_id)), []).append(task)

    depths: dict[Task, int] = {}
    # Whatever the roots don't reach hangs from a cycle, and starts a tree of its own.
    stack = [(task, 0) for task in reversed([*children.get(None, []), *tasks])]
    while stack:
        task, depth = stack.pop()
        if task not in depths:
            depths[task] = depth
            stack.extend((child, depth + 1) for child in reversed(children.get(task, [])))
    return list(depths.items())


@dataclass(frozen=True, slots=True)
class Ambiguity:
    """How many recent errors triage couldn't class."""

    errors: int
    ambiguous: int
    commonest: list[tuple[str, int]]

    @property
    def share(self) -> float | None:
        return self.ambiguous / self.errors if self.errors else None


def recent_ambiguity(queue_ids: list[int]) -> Ambiguity:
    """From the latest errors of the latest tasks, so that its cost doesn't grow with the history."""
    tasks = Task.objects.filter(queue_id__in=queue_ids).order_by("-pk").values("pk")[:SAMPLED_TASKS]
    errors = Attempt.objects.filter(task__in=tasks, failed=True).exclude(error_class="").order_by("-pk")
    rows = list(errors.values_list("error_class", "fingerprint", "headline")[:SAMPLED_ERRORS])
    ambiguous = [(fingerprint, headline) for error_class, fingerprint, headline in rows if error_class == "ambiguous"]
    headlines, counts = dict(ambiguous), Counter(fingerprint for fingerprint, _ in ambiguous)
    commonest = [(headlines[fingerprint], times) for fingerprint, times in counts.most_common(10)]
    return Ambiguity(len(rows), len(ambiguous), commonest)
