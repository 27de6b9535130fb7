"""Remove a task's content, on request or after the retention period. Who did what, and when, is kept."""

from datetime import datetime, timedelta
from itertools import takewhile

from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from escalations import clock
from escalations.attachments.actions import delete_attached, delete_unused_blobs
from escalations.cases.actions import deadlines
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.lib.exceptions import Invalid
from escalations.lib.redaction import redact_text
from escalations.models import Actor, Decision, Event, FollowUp, Hold, IdempotencyRecord, Queue, Task
from escalations.models.advisor import Suggestion
from escalations.models.approvals import Vote
from escalations.models.batches import Batch, BatchMember
from escalations.models.callbacks import Callback
from escalations.models.continuations import Continuation
from escalations.models.escalations import Comment
from escalations.models.outages import Outage, OutageMember
from escalations.models.retention import ERASED, ERASED_BRIEF, Erasure, Retention
from escalations.models.rules import Rule
from escalations.models.runs import ResumeState, TeamTurn
from escalations.oncall.actions import cancellation
from escalations.retention.queries import ATTEMPT_BULK, bulky_rows
from escalations.search.actions import remove_from_index

_ATTEMPT_TEXT = {"operation_name": "", "headline": "", "verdict_reason": "", "suggestion": ""}
_VERDICT_BULK: dict[str, object] = {"amended_brief": None, "salvaged_result": None}
_VERDICT_TEXT: dict[str, object] = {"reason": ERASED, "modification_suggestion": None, "warnings": []}
_SWEEP_SIZE = 100  # Events per transaction.
_MAX_OVERDUE = 100  # That one erasure closes first.


def erase_task(task: Task, actor: Actor, reference: str = "") -> None:
    for escalation in task.escalations.overdue()[:_MAX_OVERDUE]:
        deadlines.enforce(escalation)
    with transaction.atomic():
        task = Task.objects.select_for_update(no_key=True).get(pk=task.pk)
        if task.escalations.open_or_overdue().exists():
            raise Invalid.at("", "This task has an open escalation. Decide that first, then erase the task.")
        event = record_event(EventType.TASK_ERASED, actor, task, reference=redact_text(reference) or None)
        Erasure.objects.update_or_create(task=task, defaults={"event": event})
        task.goal = ERASED
        task.save(update_fields=["goal"])
        task.briefs.update(content=ERASED_BRIEF, digest="")
        task.attempts.update(**ATTEMPT_BULK, **_ATTEMPT_TEXT)
        task.transcripts.all().delete()
        ResumeState.objects.filter(task=task).delete()
        continuations = Continuation.objects.filter(agent=task.agent, task_name=task.name)
        continuations.update(payload=None, due_at=None, collect_at=None, holder_digest="")
        TeamTurn.objects.filter(Q(team=task) | Q(task=task)).update(payload=None)
        _blank_responses(task, _VERDICT_BULK | _VERDICT_TEXT)
        _erase_escalations(task)
        _erase_copies(task, actor)
        cancellation.cancel_for_task(task)
        delete_unused_blobs(delete_attached(task), task.queue_id)


def _erase_escalations(task: Task) -> None:
    escalations = task.escalations.all()
    escalations.exclude(question="").update(question=ERASED)
    escalations.update(
        summary=ERASED, explanation="", facts=None, labels={}, extra=None, result_schema=None, on_timeout=None
    )
    Decision.objects.filter(escalation__in=escalations).update(message=ERASED, note="", result=None, handoff=None)
    FollowUp.objects.filter(escalation__in=escalations).exclude(question="").update(question=ERASED)
    Callback.objects.filter(escalation__in=escalations).delete()
    Hold.objects.filter(escalation__in=escalations).delete()
    Vote.objects.filter(escalation__in=escalations).update(note="", content=None)
    Comment.objects.filter(escalation__in=escalations).update(text=ERASED)
    Suggestion.objects.filter(escalation__in=escalations).delete()
    remove_from_index(list(escalations.values_list("pk", flat=True)))


def _erase_copies(task: Task, actor: Actor) -> None:
    """Delete rules made from the task. Delete ended batches, and blank outages, whose tasks are now all erased."""
    for rule in Rule.objects.made_from(task).select_for_update().order_by("pk"):
        if not rule.has_expired:
            record_event(EventType.RULE_ENDED, actor, task.queue, rule=rule.pk)
        rule.delete()
    decided = BatchMember.objects.decided().filter(batch=OuterRef("pk"))
    unerased = decided.exclude(escalation__decision__message=ERASED)
    Batch.objects.filter(~Exists(unerased), members__escalation__task=task, ended_at__isnull=False).delete()
    kept = OutageMember.objects.filter(outage=OuterRef("pk")).exclude(escalation__summary=ERASED)
    Outage.objects.filter(~Exists(kept), members__escalation__task=task, ended_at__isnull=False).update(
        dependency_name=ERASED
    )


def _blank_responses(task: Task, blanks: dict[str, object]) -> None:
    for pk in list(task.idempotency_records.values_list("pk", flat=True)):
        record = IdempotencyRecord.objects.get(pk=pk)
        blanked = {name: blanks.get(name, value) for name, value in record.answer.items()}
        if blanked != record.answer:
            IdempotencyRecord.objects.filter(pk=pk).update(answer=blanked)


@transaction.atomic
def set_retention(queue: Queue, actor: Actor, days: int | None) -> None:
    Queue.objects.lock(queue.pk)
    before = Retention.objects.filter(queue=queue).values_list("days", flat=True).first()
    if days == before:
        return
    if days is None:
        Retention.objects.filter(queue=queue).delete()
    else:
        Retention.objects.update_or_create(queue=queue, defaults={"days": days})
    record_event(EventType.QUEUE_RETENTION_CHANGED, actor, queue, **{"from": before, "to": days})


def apply_retention() -> None:
    for queue_id in Retention.objects.values_list("queue", flat=True):
        while _sweep(queue_id):
            pass


def _sweep(queue_id: int) -> bool:
    """Trim the tasks of the next events. Every report has an event, and a skipped open task gets another on closing."""
    if not (retention := Retention.objects.filter(queue=queue_id).select_related("queue").first()):
        return False
    cutoff = clock.now() - timedelta(days=retention.days)
    following = Event.objects.filter(queue=queue_id, pk__gt=retention.swept_event_id).order_by("pk")
    due = list(takewhile(lambda event: event[2] < cutoff, following.values_list("pk", "task", "at")[:_SWEEP_SIZE]))
    if not due:
        return False
    with transaction.atomic():
        unchanged = Retention.objects.filter(pk=queue_id, days=retention.days, swept_event_id=retention.swept_event_id)
        if not unchanged.update(swept_event_id=due[-1][0]):
            return False
        tasks = Task.objects.filter(pk__in={task for _, task, _ in due}).select_for_update(no_key=True).order_by("pk")
        if trimmed := [task for task in tasks if _trim(task, cutoff)]:
            record_event(
                EventType.QUEUE_RETENTION_APPLIED, Actor.system(), retention.queue, tasks=len(trimmed), before=cutoff
            )
            digests = {digest for task in trimmed for digest in delete_attached(task, Q(created_at__lt=cutoff))}
            delete_unused_blobs(digests, queue_id)
    return True


def _trim(task: Task, cutoff: datetime) -> bool:
    """Return whether the task had anything to lose. The caller then deletes its attachments, links and traces."""
    if task.escalations.open_or_overdue().exists():
        return False
    # An active task may still need these. They fall due after its attempts, when nothing else may be left to trim.
    if task.updated_at < cutoff:
        ResumeState.objects.filter(task=task).delete()
        _blank_responses(task, _VERDICT_BULK)
    bulky = bulky_rows(Q(task=task), cutoff)
    if not any(rows.exists() for rows in bulky):
        return False
    erasure, _ = Erasure.objects.get_or_create(task=task)
    affected = task.escalations.filter(closed_at__gte=erasure.trimmed_before or task.created_at)
    erasure.trimmed_before = cutoff
    erasure.save()
    bulky.attempts.update(**ATTEMPT_BULK)
    bulky.transcripts.delete()
    bulky.extras.update(extra=None)
    remove_from_index(list(affected.values_list("pk", flat=True)))
    return True
