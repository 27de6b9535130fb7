"""Moves each paging along. It goes by how the escalations stand now, so a late or repeated cue does no harm."""

from datetime import timedelta

from django.db import transaction

from escalations import clock
from escalations.models import Queue
from escalations.models.oncall import Paging, StalePaging
from escalations.oncall.actions.cancellation import cancel_pagings
from escalations.oncall.actions.notifications import Outbox
from escalations.oncall.queries.open_cases import OpenCases, open_cases_by_key
from escalations.oncall.queries.recipients import Recipients, RouteStep

HOLD_AFTER_DECISION = timedelta(minutes=10)
# Small turns, because on SQLite reports wait for each one.
MARKS_PER_TURN = 900
PAGINGS_PER_TURN = 100


def queues_to_plan() -> set[int]:
    stale = StalePaging.objects.values_list("queue_id", flat=True).distinct()
    return {*stale, *Paging.objects.filter(wake_at__lte=clock.now()).values_list("queue_id", flat=True).distinct()}


@transaction.atomic
def plan(queue_id: int) -> None:
    """Takes one turn at a queue's cues and timers, the most severe first."""
    queue = Queue.objects.lock(queue_id)
    due = Paging.objects.filter(queue=queue, wake_at__lte=clock.now()).order_by("-severity", "wake_at")
    stale, decided = _take_stale(queue)
    keys = list(dict.fromkeys([*stale, *due.values_list("key", flat=True)[:PAGINGS_PER_TURN]]))
    pagings = {paging.key: paging for paging in Paging.objects.filter(queue=queue, ended_at=None, key__in=keys)}
    current = open_cases_by_key(queue.pk, keys)
    planner = _Planner(queue)
    for key in keys:
        planner.review(key, pagings.get(key), current.get(key), decided=key in decided)
    cancel_pagings(planner.stopped)
    planner.outbox.save()


def _take_stale(queue: Queue) -> tuple[list[str], set[str]]:
    by_urgency = StalePaging.objects.filter(queue=queue).order_by("-severity", "id")
    marks = list(by_urgency.values_list("id", "key", "decided_by_person", named=True)[:MARKS_PER_TURN])
    keys = list(dict.fromkeys(mark.key for mark in marks))[:PAGINGS_PER_TURN]
    taken = [mark for mark in marks if mark.key in keys]
    StalePaging.objects.filter(pk__in=[mark.id for mark in taken]).delete()
    return keys, {mark.key for mark in taken if mark.decided_by_person}


class _Planner:
    def __init__(self, queue: Queue) -> None:
        self.queue = queue
        self.now = clock.now()
        self.recipients = Recipients(queue)
        self.outbox = Outbox(queue)
        self.stopped: list[Paging] = []

    def review(self, key: str, paging: Paging | None, cases: OpenCases | None, *, decided: bool) -> None:
        # If all that it knew of have closed, those open now are a new outbreak, however soon they followed.
        if paging and (cases is None or cases.oldest_id > paging.newest_id):
            self._end(paging)
            paging, decided = None, False
        if cases is None:
            return
        if paging is None:
            thread = f"agency-{self.queue.pk}-{cases.oldest_id}-{key[:20]}"
            paging = Paging(queue=self.queue, key=key, thread=thread, severity=0)
        elif decided:
            paging.held_until = self.now + HOLD_AFTER_DECISION
        self._advance(paging, cases)
        paging.open_count, paging.newest_id = cases.count, max(cases.newest_id, paging.newest_id)
        paging.save()

    def _advance(self, paging: Paging, cases: OpenCases) -> None:
        if is_worse := cases.top_severity > paging.severity:
            paging.steps_taken, paging.held_until = 0, None
        paging.severity = cases.top_severity
        route = self.recipients.route(paging.severity)
        quiet_until = max(filter(None, [cases.quiet_until, paging.held_until, self.now]))
        if quiet_until > self.now:
            if paging.pk and paging.state == Paging.State.ACTIVE:
                self.stopped.append(paging)
            paging.state, paging.wake_at = Paging.State.PAUSED, quiet_until
        elif is_worse or paging.state == Paging.State.PAUSED:
            paging.state, paging.steps_taken = Paging.State.ACTIVE, _current_step(route, paging)
            self._take_step(paging, cases, route, afresh=True)
        elif paging.wake_at and paging.wake_at <= self.now:
            self._take_step(paging, cases, route, afresh=False)
        elif route and (cases.newest_id > paging.newest_id or cases.count > paging.open_count):
            self.outbox.mention_growth(paging, route[_current_step(route, paging)].channels)

    def _take_step(self, paging: Paging, cases: OpenCases, route: list[RouteStep], *, afresh: bool) -> None:
        """Nobody is waited for at a step that reaches nobody."""
        # The route may have shrunk during the wait, even to the queue's channels alone. Its last stop is still owed.
        start = min(paging.steps_taken, len(route) - 1)
        ahead = [index for index, stop in enumerate(route) if index >= start and stop.channels]
        # A later step is kept even if it is empty now: someone may be on call by then.
        paging.wake_at = self.now + route[ahead[0]].wait if ahead and ahead[0] + 1 < len(route) else None
        if ahead:
            paging.steps_taken = ahead[0] + 1
            self.outbox.page(paging, cases, route[ahead[0]].channels, afresh=afresh)

    def _end(self, paging: Paging) -> None:
        paging.state, paging.ended_at, paging.wake_at = Paging.State.ENDED, self.now, None
        paging.save()
        self.stopped.append(paging)


def _current_step(route: list[RouteStep], paging: Paging) -> int:
    """The last step taken that still reaches someone, or else the first."""
    return max((index for index, stop in enumerate(route[: paging.steps_taken]) if stop.channels), default=0)
