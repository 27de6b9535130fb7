"""Apply expired deadlines and due holds. A request applies a bounded number, and a backlog is left to the duty."""

import threading
import time
from collections.abc import Collection, Iterable
from datetime import datetime

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from escalations.cases.actions.closing import lock
from escalations.models import Escalation, EscalationQuerySet, Queue

FEW = 10
_MAX_PER_REQUEST = 200
_TIMERS = ("held_until", "deadline_at")  # Holds come first, because an operator is watching.
_MAX_PAUSE_SECONDS = 0.05
_CATCH_UP_WAIT_SECONDS = 0.1

# A process's readers take turns, so that they don't repeat each other's work.
_catching_up = threading.Lock()
_enforcing_page = threading.Lock()
_page_slots = threading.Semaphore(2)  # One works and one waits, so the other threads stay free.


class Backlog(Exception):
    """A list can't be shown until more deadlines are applied."""

    retry_after = 1

    def __init__(self) -> None:
        super().__init__("Many deadlines have just passed, and are still being applied. Try again in a moment.")


def enforce(escalation: Escalation) -> Escalation:
    """Apply its hold or deadline if that is due, and return the escalation."""
    if not escalation.is_overdue:
        return escalation
    with transaction.atomic():
        return lock(escalation)


def catch_up(queue_ids: Collection[int]) -> bool:
    """Apply these queues' due holds and deadlines if there are only a few. Return whether none is left."""
    if not _with_overdue(Queue.objects.filter(pk__in=queue_ids)):
        return True
    is_complete = True
    for timer in _TIMERS:
        due = _timers(Escalation.objects.filter(queue__in=queue_ids).due(timer))[: FEW + 1]
        count = len(due)
        if 0 < count <= FEW and _catching_up.acquire(timeout=_CATCH_UP_WAIT_SECONDS):
            try:
                for escalation in _reload(due):
                    enforce(escalation)
            finally:
                _catching_up.release()
        elif count:
            is_complete = False
    return is_complete


def enforce_page(escalations: list[Escalation], now: datetime) -> list[Escalation]:
    """Return a list's page with what was due at `now` applied. Raise `Backlog` if too many readers need that."""
    overdue = [each for each in escalations if each.is_open and each.closes_at and each.closes_at <= now]
    if not overdue:
        return escalations
    _enforce_in_turn(overdue)
    closed = Escalation.objects.for_list().in_bulk([escalation.pk for escalation in overdue])
    return [closed.get(escalation.pk, escalation) for escalation in escalations]


def enforce_among(escalations: EscalationQuerySet) -> None:
    """Apply what is due among these, up to a page's worth. Raise `Backlog` if some are left for a later request."""
    overdue = list(_timers(escalations.overdue())[: _MAX_PER_REQUEST + 1])
    _enforce_in_turn(overdue[:_MAX_PER_REQUEST])
    if len(overdue) > _MAX_PER_REQUEST:
        raise Backlog


def enforce_all() -> None:
    """Apply all that are due, a few from each queue in turn. This can take long, so no request may call it."""
    while queue_ids := _with_overdue(Queue.objects.all()):
        for queue_id in queue_ids:
            for timer in _TIMERS:
                due = Escalation.objects.filter(queue=queue_id).due(timer)
                _enforce_paced(_timers(due).order_by(timer)[:FEW])


def _with_overdue(queues: QuerySet[Queue]) -> list[int]:
    """The ids of the queues that have an overdue escalation."""
    holds, deadlines = (Exists(Escalation.objects.filter(queue=OuterRef("pk")).due(timer)) for timer in _TIMERS)
    return list(queues.filter(holds | deadlines).values_list("pk", flat=True))


def _enforce_in_turn(overdue: list[Escalation]) -> None:
    if len(overdue) <= FEW:
        for escalation in overdue:
            enforce(escalation)
    elif _page_slots.acquire(blocking=False):
        try:
            with _enforcing_page:
                _enforce_paced(_reload(overdue))
        finally:
            _page_slots.release()
    else:
        raise Backlog


def _enforce_paced(escalations: Iterable[Escalation]) -> None:
    """Pause after each for as long as it took, which leaves the GIL and SQLite's write lock to other callers."""
    for escalation in escalations:
        started = time.monotonic()
        enforce(escalation)
        time.sleep(min(time.monotonic() - started, _MAX_PAUSE_SECONDS))


def _reload(escalations: Iterable[Escalation]) -> EscalationQuerySet:
    """The reader before this one may have closed them."""
    return _timers(Escalation.objects.filter(pk__in=[escalation.pk for escalation in escalations])).order_by("pk")


def _timers(escalations: EscalationQuerySet) -> EscalationQuerySet:
    return escalations.only("task_id", "state", *_TIMERS)
