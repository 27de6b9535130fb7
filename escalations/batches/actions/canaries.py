"""Chooses a batch's canaries, and acts on what they report."""

from collections import Counter
from datetime import timedelta

from escalations import clock
from escalations.batches.actions import control
from escalations.events.types import EventType
from escalations.models import Actor, Escalation, Outcome, State
from escalations.models.escalations import WAITING_GRACE
from escalations.models.incidents import Batch, BatchMember

PATIENCE = timedelta(minutes=10)


def best_candidates(batch: Batch, count: int) -> list[int]:
    """Members whose agents are waiting now, spread over errors and agents; then those that polled most recently."""
    columns = ("escalation__waiting_until", "escalation__fingerprint", "escalation__agent_id")
    remaining = batch.members.filter(state=BatchMember.State.REMAINING).order_by("pk").values_list("pk", *columns)
    gone = clock.now() - WAITING_GRACE
    polled = sorted(remaining, key=lambda row: -row[1].timestamp() if row[1] else 0)
    ahead: Counter[tuple[object, ...]] = Counter()
    ranked = []
    for place, (pk, until, fingerprint, agent_id) in enumerate(polled):
        away = until is None or until <= gone
        same_error, same_agent = (away, fingerprint), (away, fingerprint, agent_id)
        ranked.append((away, ahead[same_error] > 0, ahead[same_agent], place, pk))
        ahead.update([same_error, same_agent])
    return [pk for *_, pk in sorted(ranked)[:count]]


def outcomes(batch: Batch) -> list[str]:
    return list(batch.members.filter(is_canary=True).values_list("escalation__outcome", flat=True))


def is_due(batch: Batch, known: list[str]) -> bool:
    """Whether `judge` has anything to do, so that a batch that only waits costs no write."""
    if _failure_is_news(batch, known):
        return True
    return batch.state == Batch.State.TRYING and (_all_worked(batch, known) or _silence_is_news(batch))


def evaluate(batch: Batch) -> None:
    """The caller holds the batch's lock. A canary that fails late still stops whatever hasn't gone out."""
    known = outcomes(batch)
    if not (batch.is_running and is_due(batch, known)):
        return
    if _failure_is_news(batch, known):
        control.halt(batch, Batch.Stop.CANARY_FAILED, Actor.system())
        control.notify_author(batch, f"A canary failed again, so your batch stopped with {_left(batch):,} still open")
    elif _all_worked(batch, known):
        control.begin_release(batch, Actor.system())
    else:
        batch.silence_told = True
        batch.save(update_fields=["silence_told"])
        control.record(EventType.BATCH_CANARIES_SILENT, Actor.system(), batch, silent=known.count(Outcome.PENDING))
        control.notify_author(batch, f"A canary hasn’t reported back, so your batch still holds {_left(batch):,}")


def handle_outcome(escalation: Escalation) -> None:
    """Runs under the task's lock, so it passes over a batch that is busy: the duty will judge that one."""
    for canary in escalation.batch_members.filter(is_canary=True):
        if batch := Batch.objects.select_for_update(no_key=True, skip_locked=True).filter(pk=canary.batch_id).first():
            evaluate(batch)


def _all_worked(batch: Batch, known: list[str]) -> bool:
    return known.count(Outcome.WORKED) >= batch.canary_count


def _failure_is_news(batch: Batch, known: list[str]) -> bool:
    return known.count(Outcome.FAILED) > batch.failures_accepted


def _silence_is_news(batch: Batch) -> bool:
    return not batch.silence_told and batch.created_at + PATIENCE <= clock.now()


def _left(batch: Batch) -> int:
    return batch.members.filter(state=BatchMember.State.REMAINING, escalation__state=State.OPEN).count()
