"""Advances each paging from the current state of its escalations, so a late or repeated StalePaging is harmless."""

from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction

from escalations import clock
from escalations.models import Queue
from escalations.models.oncall import Paging, StalePaging
from escalations.models.slack import SlackMessage
from escalations.oncall.actions.cancellation import cancel_channels, cancel_pagings
from escalations.oncall.actions.digests import Outbox
from escalations.oncall.queries.approvals import ApprovalRoute, routes_by_key
from escalations.oncall.queries.open_cases import OpenCases, open_cases_by_key
from escalations.oncall.queries.outages import lasting_keys
from escalations.oncall.queries.recipients import Recipients, RouteStep, first_channels

HOLD_AFTER_DECISION = timedelta(minutes=10)
_RECHECK_HELD = timedelta(seconds=1)
# Keep each pass short: on SQLite it blocks reports.
STALE_ROWS_PER_PASS = 900
PAGINGS_PER_PASS = 100


@dataclass(slots=True)
class _Changes:
    """What has happened since the last review that the open escalations don't show."""

    decided_by_person: bool = False
    failed_again: bool = False


def queues_to_plan() -> set[int]:
    stale = StalePaging.objects.values_list("queue_id", flat=True).distinct()
    due = Paging.objects.filter(wake_at__lte=clock.now()).values_list("queue_id", flat=True).distinct()
    return {*stale, *due}


@transaction.atomic
def plan(queue_id: int) -> None:
    """Make one pass over a queue's stale and due pagings, most severe first."""
    queue = Queue.objects.lock(queue_id)
    due = Paging.objects.filter(queue=queue, wake_at__lte=clock.now()).order_by("-severity", "wake_at")
    stale = _take_stale(queue)
    keys = list(dict.fromkeys([*stale, *due.values_list("key", flat=True)[:PAGINGS_PER_PASS]]))
    pagings = {paging.key: paging for paging in Paging.objects.filter(queue=queue, ended_at=None, key__in=keys)}
    SlackMessage.objects.filter(paging__in=pagings.values()).mark_stale()
    current = open_cases_by_key(queue.pk, keys)
    planner = _Planner(queue, lasting_keys(queue.pk), keys)
    for key in keys:
        planner.review(key, pagings.get(key), current.get(key), stale.get(key, _Changes()))
    cancel_pagings(planner.stopped)
    planner.outbox.save()


def _take_stale(queue: Queue) -> dict[str, _Changes]:
    by_urgency = StalePaging.objects.filter(queue=queue).order_by("-severity", "id")
    rows = by_urgency.values_list("id", "key", "decided_by_person", "failed_again", named=True)[:STALE_ROWS_PER_PASS]
    changes = {key: _Changes() for key in list(dict.fromkeys(row.key for row in rows))[:PAGINGS_PER_PASS]}
    taken = [row for row in rows if row.key in changes]
    for row in taken:
        changes[row.key].decided_by_person |= row.decided_by_person
        changes[row.key].failed_again |= row.failed_again
    StalePaging.objects.filter(pk__in=[row.id for row in taken]).delete()
    return changes


class _Planner:
    def __init__(self, queue: Queue, lasting: set[str], keys: list[str]) -> None:
        self.queue = queue
        self.lasting = lasting
        self.now = clock.now()
        self.recipients = Recipients(queue)
        self.approvals = routes_by_key(self.recipients, keys)
        self.outbox = Outbox(queue)
        self.stopped: list[Paging] = []

    def review(self, key: str, paging: Paging | None, cases: OpenCases | None, changes: _Changes) -> None:
        lasts = key in self.lasting
        if paging and lasts and cases is None:  # An outage has resubmitted its tasks, which may come back.
            self._recheck(paging)
            return
        # Once all the escalations it knew of have closed, any open ones start a new paging.
        if paging and not lasts and (cases is None or cases.oldest_id > paging.newest_id):
            paging.state = Paging.State.ENDED
            paging.ended_at = self.now
            paging.wake_at = None
            paging.is_unconfirmed = False
            paging.save()
            self.stopped.append(paging)
            paging = None
        if cases is None or not (paging or self._route(key, cases.top_severity)):
            return
        if cases.held_count == cases.count:  # Page nobody for now. The end of a hold brings another review.
            if paging:
                self._recheck(paging)
            return
        if paging is None:
            thread = f"agency-{self.queue.pk}-{cases.oldest_id}-{key[:20]}"
            paging = Paging(queue=self.queue, key=key, thread=thread, severity=0)
        elif changes.decided_by_person:
            paging.held_until = self.now + HOLD_AFTER_DECISION
        if approval := self.approvals.get(key):
            self._advance_approval(paging, approval.apply_to(cases), changes, approval)
        else:
            self._advance(paging, cases, changes)
        paging.open_count = cases.count
        paging.newest_id = max(cases.newest_id, paging.newest_id)
        paging.save()

    def _route(self, key: str, severity: int) -> list[RouteStep]:
        return self.approvals[key].steps if key in self.approvals else self.recipients.route(severity)

    def _advance_approval(self, paging: Paging, cases: OpenCases, changes: _Changes, route: ApprovalRoute) -> None:
        """Page those who have become needed, and stop paging those who no longer are."""
        called = set(paging.called_ids or ())
        alert = paging.alert
        was_paused = paging.state == Paging.State.PAUSED
        starts_over = changes.failed_again or paging.can_be_met not in (None, route.can_be_met)
        self._advance(paging, cases, _Changes(), starts_over=starts_over)
        paging.can_be_met = route.can_be_met
        if paging.state == Paging.State.PAUSED:
            return
        wanted = route.channels_so_far(paging.steps_taken)
        paged = self.outbox.channel_ids(paging)
        if newcomers := [channel for channel in wanted if channel.pk not in called | paged]:
            self.outbox.page(paging, cases, newcomers, new_alert=True)
            paging.steps_taken = max(paging.steps_taken, 1)
        elif called and not wanted and route.steps and paging.alert == alert and not was_paused:
            paging.alert += 1  # So that an earlier delivery doesn't hide that nobody is left to page.
            paging.is_unconfirmed = True
        paging.called_ids = [channel.pk for channel in wanted]
        if no_longer := called - set(paging.called_ids):
            cancel_channels(paging, no_longer)

    def _recheck(self, paging: Paging) -> None:
        if paging.wake_at and paging.wake_at <= self.now:
            paging.wake_at = self.now + _RECHECK_HELD
            paging.save()

    def _advance(self, paging: Paging, cases: OpenCases, changes: _Changes, *, starts_over: bool = False) -> None:
        is_worse = cases.top_severity > paging.severity
        lasts = paging.key in self.lasting  # It pages once, however an outage's tasks come and go.
        has_grown = not lasts and (cases.newest_id > paging.newest_id or cases.count > paging.open_count)
        paging.severity = max(cases.top_severity, paging.severity) if lasts else cases.top_severity
        route = self._route(paging.key, paging.severity)
        if is_worse:
            paging.held_until = None
        has_failed = has_grown or (changes.failed_again and not lasts)
        is_due = paging.wake_at is not None and paging.wake_at <= self.now
        # A new alert, so that an earlier delivery doesn't hide that nobody is left to page.
        is_stranded = (has_failed or is_due) and route and not any(step.channels for step in route)
        if restarts := starts_over or is_worse or is_stranded or (has_failed and self._has_run_out(paging, route)):
            paging.steps_taken = 0
        paused_until = max(filter(None, [cases.paused_until, paging.held_until, self.now]))
        if paused_until > self.now:
            if paging.pk and paging.state == Paging.State.ACTIVE:
                self.stopped.append(paging)
            paging.state = Paging.State.PAUSED
            paging.wake_at = paused_until
        elif restarts or paging.state == Paging.State.PAUSED:
            paging.state = Paging.State.ACTIVE
            paging.alert += 1
            paging.is_unconfirmed = True
            paging.steps_taken = _current_step(route, paging)
            self._take_step(paging, cases, route, new_alert=True)
        elif is_due:
            self._take_step(paging, cases, route, new_alert=False)
        elif route and has_grown:
            self.outbox.mention_growth(paging, route[_current_step(route, paging)].channels)
        if not route or paging.state == Paging.State.PAUSED:
            paging.is_unconfirmed = False

    def _has_run_out(self, paging: Paging, route: list[RouteStep]) -> bool:
        """Whether the last step has been taken, and either its wait is over or someone else is now first in line."""
        if paging.wake_at or not route:
            return False
        if paging.paged_at is None or paging.paged_at + route[_current_step(route, paging)].wait <= self.now:
            return True
        paged = paging.notifications.filter(is_news=True).values_list("channel", flat=True)
        return not {channel.pk for channel in first_channels(route)} <= set(paged)

    def _take_step(self, paging: Paging, cases: OpenCases, route: list[RouteStep], *, new_alert: bool) -> None:
        """Page the next step that reaches someone."""
        # If the route has shrunk during the wait, even to just the queue's channels, take its last step.
        start = min(paging.steps_taken, len(route) - 1)
        ahead = [index for index, step in enumerate(route) if index >= start and step.channels]
        # Wake for a later step even if it is empty now: someone may be on call by then.
        paging.wake_at = self.now + route[ahead[0]].wait if ahead and ahead[0] + 1 < len(route) else None
        if ahead:
            paging.steps_taken = ahead[0] + 1
            paging.paged_at = self.now
            self.outbox.page(paging, cases, route[ahead[0]].channels, new_alert=new_alert)


def _current_step(route: list[RouteStep], paging: Paging) -> int:
    """The last step taken that still reaches someone, or else the first."""
    return max((index for index, step in enumerate(route[: paging.steps_taken]) if step.channels), default=0)
