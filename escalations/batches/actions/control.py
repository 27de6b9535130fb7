"""Starting, releasing and stopping a batch."""

from dataclasses import replace

from django.db import transaction

from escalations import clock
from escalations.batches.parsing import MAX_SIZE
from escalations.batches.queries import mask_template
from escalations.cases.decision_templates import DecisionTemplate
from escalations.events.actions import record_event, via_data
from escalations.events.types import EventType
from escalations.lib.exceptions import Invalid
from escalations.lib.json import codec
from escalations.lib.redaction import redact_text
from escalations.lib.text import clip
from escalations.models import Action, Actor, Agent, EscalationQuerySet, Kind, Outcome, State, User, Via
from escalations.models.batches import Batch, BatchMember, BatchQuerySet, Skip
from escalations.oncall.actions import hooks


class BatchEnded(Exception):
    """The batch has already stopped or finished."""

    def __init__(self, batch: Batch) -> None:
        super().__init__(f"This batch is already {batch.state}.")
        self.batch = batch


def create_batch(
    escalations: EscalationQuerySet,
    template: DecisionTemplate,
    user: User,
    *,
    canary: int = 0,
    shown: DecisionTemplate | None = None,
    via: Via | None = None,
) -> Batch:
    """Save a batch and its members, for `progress.advance` to decide. The caller checks the user's role.

    `shown` is the template as the user saw it. What was masked there stays masked, whatever these briefs hold.
    """
    if canary and template.decision.action != Action.RESUBMIT:
        raise Invalid.at("/canary", "Only a resubmit can be tried on canaries first.")
    rows = list(escalations.order_by("pk").values_list("pk", "queue_id", "kind", "state", "task__attempt_count"))
    if not 0 < len(rows) <= MAX_SIZE:
        raise Invalid.at("/escalation_ids", f"A batch takes from 1 to {MAX_SIZE:,} escalations.")
    queue_ids = {queue_id for _, queue_id, *_ in rows}
    if template.decision.handoff:
        _check_handoff(template.decision.handoff["agent"], queue_ids)
    template = replace(template, decision=replace(template.decision, note=redact_text(template.decision.note)))
    batch = Batch(
        author=user,
        action=template.decision.action,
        content=template.to_json(),
        masked_content=mask_template(escalations, shown or template).to_json(),
        size=len(rows),
        canary_count=canary,
        state=Batch.State.TRYING if canary else Batch.State.RELEASING,
    )
    members = [_build_member(batch, pk, kind, state, attempts) for pk, _, kind, state, attempts in rows]
    with transaction.atomic():
        batch.save()
        batch.queues.set(queue_ids)
        BatchMember.objects.bulk_create(members, batch_size=2_000)
        data = {"action": batch.action, "size": batch.size, "canaries": canary, **via_data(via)}
        record(EventType.BATCH_STARTED, Actor.operator(user), batch, **data, content_digest=codec.digest(batch.content))
    return batch


def release(batch: Batch, user: User, *, despite_failure: bool) -> Batch:
    """Release the rest without waiting for the canaries. Idempotent."""
    with transaction.atomic():
        batch = lock(batch)
        if batch.state == Batch.State.STOPPED:
            if not (despite_failure and batch.stopped_by_canary):
                raise BatchEnded(batch)
            _reopen(batch)
        if batch.state == Batch.State.TRYING:
            begin_release(batch, Actor.operator(user))
    return batch


def stop(batch: Batch, user: User, *, via: Via | None = None) -> Batch:
    """Stop the batch, leaving the remaining members open. Idempotent."""
    with transaction.atomic():
        batch = lock(batch)
        if batch.state == Batch.State.DONE:
            raise BatchEnded(batch)
        if batch.is_running:
            halt(batch, Batch.Stop.OPERATOR, Actor.operator(user), via)
    return batch


def dismiss(batches: BatchQuerySet, user: User) -> None:
    """Hide the user's banners about these batches."""
    batches.awaiting_author(user).update(needs_author=False)


def lock(batch: Batch) -> Batch:
    return Batch.objects.select_for_update(no_key=True, of=["self"]).select_related("author").get(pk=batch.pk)


# The functions below need the batch's lock.


def begin_release(batch: Batch, actor: Actor) -> None:
    batch.state = Batch.State.RELEASING
    batch.needs_author = False
    batch.save(update_fields=["state", "needs_author"])
    record(EventType.BATCH_RELEASED, actor, batch, canaries_worked=actor.type == "system")


def halt(batch: Batch, reason: Batch.Stop, actor: Actor, via: Via | None = None) -> None:
    batch.stop_reason = reason
    _end(batch, Batch.State.STOPPED, actor)
    record(EventType.BATCH_STOPPED, actor, batch, reason=reason.value, **via_data(via))


def finish(batch: Batch) -> None:
    _end(batch, Batch.State.DONE, Actor.system())
    decided = batch.members.decided().count()
    record(EventType.BATCH_FINISHED, Actor.system(), batch, decided=decided, skipped=batch.size - decided)


def notify_author(batch: Batch, subject: str) -> None:
    batch.needs_author = True
    batch.save(update_fields=["needs_author"])
    hooks.notify_user(batch.author, batch.queues.earliest("name"), subject, batch.get_absolute_url())


def record(event_type: EventType, actor: Actor, batch: Batch, **data: object) -> None:
    for queue in batch.queues.order_by("name"):
        record_event(event_type, actor, queue, batch=batch.public_id, **data)


def _reopen(batch: Batch) -> None:
    batch.failures_accepted = batch.members.canaries().filter(escalation__outcome=Outcome.FAILED).count()
    batch.state = Batch.State.TRYING
    batch.stop_reason = ""
    batch.ended_at = None
    batch.ended_by_name = ""
    batch.wave_size = 0
    batch.wave_left = 0
    batch.save()


def _check_handoff(name: str, queue_ids: set[int]) -> None:
    """Reject an unknown agent, for which every member would be skipped."""
    agents = Agent.objects.filter(queue_id__in=queue_ids)
    if not agents.filter(name=name).exists():
        known = ", ".join(agents.order_by("name").values_list("name", flat=True)[:200])
        raise Invalid.at("/decision/handoff/agent", f"No agent is named {clip(name, 100)!r}. The agents: {known}.")


def _end(batch: Batch, state: Batch.State, actor: Actor) -> None:
    batch.state = state
    batch.ended_at = clock.now()
    batch.ended_by_name = actor.name
    batch.needs_author = False
    batch.save(update_fields=["state", "stop_reason", "ended_at", "ended_by_name", "needs_author"])


def _build_member(batch: Batch, escalation_id: int, kind: str, state: str, attempts: int) -> BatchMember:
    member = BatchMember(batch=batch, escalation_id=escalation_id, last_attempt_seen=attempts)
    if kind == Kind.APPROVAL or state != State.OPEN:
        member.state = BatchMember.State.SKIPPED
        member.skip_reason = Skip.APPROVAL if state == State.OPEN else Skip(state)
    return member
