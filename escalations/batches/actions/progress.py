"""Decides a batch's members, a few to a transaction. All its state is in rows, so any process can carry on."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import connection, transaction
from django.db.models import QuerySet

from escalations import clock
from escalations.accounts.access import Member
from escalations.batches.actions import canaries, control
from escalations.cases.actions import closing, deciding
from escalations.models import Actor, Decision, Escalation, Role, State, Task, Via
from escalations.models.incidents import Batch, BatchMember, Skip

STEP = 25
SMALL = 500
FIRST_WAVE, LARGEST_WAVE, WAVE_GROWTH = 10, 250, 1.5
WAVE_GAP = timedelta(seconds=1)
_REST_SHARE, _LONGEST_REST_SECONDS = 0.5, 0.3

_Fitted = dict[BatchMember, Decision | Skip]


def advance(batch: Batch) -> Batch:
    """What its operator should find done in the answer: the canaries, or all that is due of a small batch."""
    while (batch.state == Batch.State.TRYING or batch.size <= SMALL) and step(batch):
        pass
    batch.refresh_from_db()
    return batch


def step(batch: Batch) -> bool:
    """One short transaction. False when there was nothing to do for now."""
    batch.refresh_from_db(
        fields=["state", "wave_size", "wave_left", "next_wave_at", "failures_accepted", "silence_told"]
    )
    if not batch.is_running:
        return False
    known, seen = canaries.outcomes(batch), batch.state
    fitted = _fit(batch, _next_members(batch, len(known)))
    if not (fitted or canaries.is_due(batch, known) or not _remaining(batch).exists() or _role_is_lost(batch)):
        return False
    with _leaving_room(), transaction.atomic():
        current = control.lock(batch)
        if current.is_running and _role_is_lost(current):
            control.halt(current, Batch.Stop.ROLE_LOST, Actor.system())
        canaries.evaluate(current)
        if current.state == seen:
            _decide(current, fitted)
        if current.is_running and not _remaining(current).exists():
            control.finish(current)
    return True


@contextmanager
def _leaving_room() -> Iterator[None]:
    """SQLite's waiting writers poll for its one lock, so a report gets a turn only if the lock is left free a while."""
    start = time.monotonic()
    yield
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        time.sleep(min((time.monotonic() - start) * _REST_SHARE, _LONGEST_REST_SECONDS))


def _remaining(batch: Batch) -> QuerySet[BatchMember]:
    return batch.members.filter(state=BatchMember.State.REMAINING)


def _role_is_lost(batch: Batch) -> bool:
    allowed = Member(batch.author).queue_ids_as(Role.OPERATOR) if batch.author.is_active else []
    return batch.queues.exclude(pk__in=allowed).exists()


def _next_members(batch: Batch, tried: int) -> list[int]:
    remaining = _remaining(batch).order_by("pk").values_list("pk", flat=True)
    if batch.state == Batch.State.RELEASING:
        return list(remaining[: min(_room(batch), STEP)])
    if tried < batch.canary_count:
        return canaries.best_candidates(batch, STEP)
    return list(remaining.exclude(escalation__state=State.OPEN)[:STEP])  # To be listed as skipped.


def _room(batch: Batch) -> int:
    """How many may be decided now."""
    if not batch.canary_count:
        return STEP
    if batch.state == Batch.State.TRYING:
        return batch.canary_count - len(canaries.outcomes(batch))
    return batch.wave_left or (0 if batch.next_wave_at and batch.next_wave_at > clock.now() else _next_wave(batch))


def _next_wave(batch: Batch) -> int:
    return min(max(FIRST_WAVE, int(batch.wave_size * WAVE_GROWTH)), LARGEST_WAVE)


def _fit(batch: Batch, member_ids: list[int]) -> _Fitted:
    """The slow part, which needs no lock."""
    members = BatchMember.objects.select_related("escalation__brief").in_bulk(member_ids)
    found = (members[pk] for pk in member_ids if pk in members)
    return {member: _fit_one(batch, member.escalation) for member in found}


def _fit_one(batch: Batch, escalation: Escalation) -> Decision | Skip:
    return (
        deciding.apply_template(escalation, batch.template, batch.masked_template)
        if escalation.is_open
        else _closed(escalation)
    )


def _closed(escalation: Escalation) -> Skip:
    return Skip.WITHDRAWN if escalation.state == State.WITHDRAWN else Skip.DECIDED


def _decide(batch: Batch, fitted: _Fitted) -> None:
    # Another process may have got to some of them first.
    still = set(_remaining(batch).filter(pk__in=[member.pk for member in fitted]).values_list("pk", flat=True))
    members = [member for member in fitted if member.pk in still]
    escalations, room, actor = _lock_all(members), _room(batch), Actor.operator(batch.author)
    decided: list[int] = []
    skipped: dict[Skip, list[int]] = defaultdict(list)
    for member in members:
        escalation, fit = escalations[member.escalation_id], fitted[member]
        closing.apply_deadline(escalation)
        if not escalation.is_open:
            skipped[_closed(escalation)].append(member.pk)
        elif isinstance(fit, Skip):
            skipped[fit].append(member.pk)
        elif len(decided) < room:
            closing.record_decision(escalation, fit, actor, Via.BATCH, member.last_attempt_seen)
            decided.append(member.pk)
    trying = batch.state == Batch.State.TRYING
    BatchMember.objects.filter(pk__in=decided).update(state=BatchMember.State.DECIDED, is_canary=trying)
    for reason, pks in skipped.items():
        BatchMember.objects.filter(pk__in=pks).update(state=BatchMember.State.SKIPPED, skip_reason=reason)
    if decided and batch.canary_count and not trying:
        _spend_wave(batch, len(decided))


def _lock_all(members: list[BatchMember]) -> dict[int, Escalation]:
    """As `closing.lock` does for one."""
    of_members = Task.objects.filter(pk__in=[member.escalation.task_id for member in members])
    tasks = {task.pk: task for task in of_members.order_by("pk").select_for_update(no_key=True)}
    escalations = Escalation.objects.in_bulk([member.escalation_id for member in members])
    for escalation in escalations.values():
        escalation.task = tasks[escalation.task_id]
    return escalations


def _spend_wave(batch: Batch, count: int) -> None:
    if not batch.wave_left:
        batch.wave_left = batch.wave_size = _next_wave(batch)
        batch.next_wave_at = clock.now() + WAVE_GAP
    batch.wave_left -= count
    batch.save(update_fields=["wave_size", "wave_left", "next_wave_at"])
