"""The attachments, links and traces of a case, a task or an attempt. No query here loads a blob's bytes."""

from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from django.db.models import Max, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.shortcuts import get_object_or_404

from escalations.accounts.access import Member
from escalations.events.types import EventType
from escalations.models import Action, Attempt, Escalation, Event, Kind, State, Task
from escalations.models.attachments import Attachment, Link, Trace, TraceTemplate

LIMIT = 100

_Row = TypeVar("_Row", Attachment, Link, Trace)


@dataclass(frozen=True, slots=True)
class Listing:
    """The latest of each kind, oldest first, and how many came before them. Identical repeats appear once."""

    attachments: list[Attachment]  # With `blob`, apart from its `data`.
    links: list[Link]
    traces: list[Trace]  # With `url`.
    more_attachments: int
    more_links: int
    more_traces: int

    def __bool__(self) -> bool:
        return bool(self.attachments or self.links or self.traces)


def for_case(escalation: Escalation, *conditions: Q, limit: int = LIMIT) -> Listing:
    """Those of the escalation's reports, and of the attempts of its job that came before it."""
    if not escalation.task.has_attached:
        return Listing([], [], [], 0, 0, 0)
    return _list(escalation.queue_id, Q(_of_case(escalation), *conditions), limit)


def for_task(task: Task, *conditions: Q, limit: int = LIMIT) -> Listing:
    if not task.has_attached:
        return Listing([], [], [], 0, 0, 0)
    return _list(task.queue_id, Q(*conditions, task=task), limit)


def for_attempt(task: Task, number: int, *conditions: Q, limit: int = LIMIT) -> Listing:
    return for_task(task, Q(attempt_number=number), *conditions, limit=limit)


def seen_at(moment: datetime, last_attempt: int) -> Q:
    """The condition for a case page that showed attempts up to `last_attempt`, and was open at `moment`."""
    return Q(created_at__lte=moment) & ~Q(attempt_number__gt=last_attempt)


def get_attachment_or_404(member: Member, pk: int) -> Attachment:
    """It comes with `task` and `blob`. Reading `blob.data` or `blob.text` loads the bytes."""
    return get_object_or_404(_attachments().select_related("task"), pk=pk, task__queue_id__in=member.queue_ids)


def get_case_attachment_or_404(escalation: Escalation, pk: int) -> Attachment:
    return get_object_or_404(_attachments(), _of_case(escalation), pk=pk)


def _attachments() -> QuerySet[Attachment]:
    return Attachment.objects.select_related("blob").defer("blob__data")


def _of_case(escalation: Escalation) -> Q:
    # What came with another approval describes another call.
    led_to_it = _earlier_in_job(escalation).exclude(escalation__kind=Kind.APPROVAL).values("number")
    return Q(task=escalation.task_id) & (Q(escalation=escalation) | Q(attempt_number__in=led_to_it))


def _earlier_in_job(escalation: Escalation) -> QuerySet[Attempt]:
    """The attempts from the end of the task's previous job until the escalation opened."""
    task_id = escalation.task_id
    opened_at = escalation.created_at
    before = Attempt.objects.filter(
        Q(escalation=None) | Q(escalation__lt=escalation.pk), task=task_id, created_at__lte=opened_at
    )
    if escalation.task.round == 1:  # No job has ended.
        return before
    closed = Escalation.objects.filter(task=task_id, kind=Kind.FAILURE, closed_at__lte=opened_at)
    ended = closed.filter(Q(state=State.WITHDRAWN) | Q(decision__action__in=[Action.RESOLVE, Action.ABORT]))
    team_aborts = Event.objects.filter(type=EventType.TASK_ABORTED, task=task_id, at__lte=opened_at)
    in_ended_job = before.filter(
        Q(verdict="complete")
        | Q(escalation__in=ended)
        | Q(created_at__lt=Subquery(team_aborts.order_by("-pk").values("at")[:1]))
    )
    return before.filter(round__gt=Coalesce(Subquery(in_ended_job.order_by("-round").values("round")[:1]), 0))


def _list(queue_id: int, condition: Q, limit: int) -> Listing:
    attachments, more_attachments = _latest(_attachments(), condition, ("name", "blob"), limit)
    links, more_links = _latest(Link.objects.all(), condition, ("title", "url"), limit)
    traces, more_traces = _latest(Trace.objects.all(), condition, ("trace_id",), limit)
    if traces and (template := TraceTemplate.objects.filter(queue=queue_id).first()):
        for trace in traces:
            trace.url = template.fill(trace.trace_id)
    return Listing(attachments, links, traces, more_attachments, more_links, more_traces)


def _latest(rows: QuerySet[_Row], condition: Q, identity: tuple[str, ...], limit: int) -> tuple[list[_Row], int]:
    identities = rows.filter(condition).values(*identity)
    ids = identities.annotate(latest=Max("pk")).order_by("-latest").values("latest")
    items = list(rows.filter(pk__in=ids[:limit]).order_by("pk"))
    return items, identities.distinct().count() - limit if len(items) == limit else 0
