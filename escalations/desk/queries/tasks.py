"""Tasks, whether or not they ever escalated."""

from collections.abc import Collection, Iterable
from typing import Any

from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet, Subquery, Sum, TextField
from django.db.models.functions import MD5

from escalations.accounts.access import Member
from escalations.lib.pagination import Page
from escalations.models import Attempt, Decision, Escalation, Task, Transcript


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


def attempt_outlines(task: Task, last: int, most: int) -> list[dict[str, Any]]:
    """Up to attempt `last`, newest first, with digests in place of the documents, which may be huge."""
    digests = {f"{name}_digest": MD5(name, output_field=TextField()) for name in ("result", "operation", "evidence")}
    outlines = (
        Attempt.objects.filter(task=task, number__lte=last)
        .order_by("-number")
        .values("number", "round", "at", "cost_usd", "verdict", "fingerprint", "failure_type", **digests)[:most]
    )
    return [dict(outline) for outline in outlines]


def whole_attempts(task: Task, numbers: Collection[int]) -> dict[int, Attempt]:
    attempts = Attempt.objects.filter(task=task, number__in=numbers).prefetch_related("brief").defer("extra")
    return {attempt.number: attempt for attempt in attempts}


def attempt_totals(task: Task, escalation: Escalation | None = None) -> dict[str, Any]:
    """`count`, `cost`, and the number of the last attempt before the escalation closed, if it has."""
    closed = Q(created_at__lte=escalation.closed_at) if escalation and escalation.closed_at else None
    return Attempt.objects.filter(task=task).aggregate(
        count=Count("pk"), cost=Sum("cost_usd"), last=Max("number", filter=closed, default=0)
    )


def decisions_after(task: Task, first: int, last: int, most: int) -> list[Decision]:
    """The latest decisions that followed one of these attempts, oldest first."""
    decisions = Decision.objects.filter(escalation__task=task, last_attempt_seen__range=(first, last))
    brief = decisions.select_related("escalation").only(
        "action", "message", "decided_by_name", "decided_at", "last_attempt_seen",
        "escalation__public_id", "escalation__kind",
    )  # fmt: skip
    return list(brief.order_by("-decided_at")[:most])[::-1]


def transcript_ids(task: Task, numbers: Collection[int]) -> dict[int | None, int]:
    """By the number of the attempt that brought each."""
    return dict(Transcript.objects.filter(task=task, attempt_number__in=numbers).values_list("attempt_number", "pk"))
