"""Who is paged for an approval that names its approvers, needs several, or can't be met."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime

from escalations import clock
from escalations.approvals.queries import Standing, get_standing, join_names
from escalations.models import Escalation, Role, Severity, State, User
from escalations.models.oncall import Channel
from escalations.models.oncall.messages import ALWAYS_PAGED
from escalations.oncall.queries.open_cases import OpenCases
from escalations.oncall.queries.recipients import DEFAULT_WAIT, Recipients, RouteStep, first_channels, usable


@dataclass(frozen=True)
class ApprovalRoute:
    steps: list[RouteStep]
    can_be_met: bool
    note: str  # What the page adds to the summary.
    paused_until: datetime | None  # Set only if everyone who is wanted has claimed or snoozed it.
    unreachable: list[User]  # Those who are wanted by name, and have no contact channel.

    def apply_to(self, cases: OpenCases) -> OpenCases:
        return replace(cases, claimed_until=self.paused_until, claimed_severity=None, note=self.note)

    def channels_so_far(self, steps_taken: int) -> list[Channel]:
        taken = [channel for step in self.steps[:steps_taken] for channel in step.channels]
        return list(dict.fromkeys(taken or first_channels(self.steps)))


def routes_by_key(recipients: Recipients, keys: Collection[str]) -> dict[str, ApprovalRoute]:
    public_ids = [key for key in keys if key.startswith("esc_")]
    found = Escalation.objects.filter(public_id__in=public_ids, state=State.OPEN, approvals_required__isnull=False)
    standings = filter(None, map(get_standing, found.defer("result_schema", "extra")))
    return {standing.escalation.public_id: build_route(recipients, standing) for standing in standings}


def build_route(recipients: Recipients, standing: Standing) -> ApprovalRoute:
    approval = standing.escalation
    usual = recipients.route(approval.severity)
    busy = _busy_until(approval)
    wanted = standing.needed if standing.can_be_met else _admins(approval)
    free = [user for user in wanted if user.pk not in busy]
    is_named = standing.approvers is not None or not standing.can_be_met
    unreachable = [user for user in free if not usable(recipients.contacts_of([user]))] if is_named else []
    if is_named:
        channels = recipients.contacts_of(free) + (_fallback(recipients, usual, approval) if unreachable else [])
        channels = [channel for channel in dict.fromkeys(channels) if channel.user_id not in busy]
        # The policy still says how often, and how far apart.
        steps = [RouteStep(channels, step.wait) for step in usual]
        if not steps and (not standing.can_be_met or (channels and approval.severity >= Severity.NORMAL)):
            steps = [RouteStep(channels, DEFAULT_WAIT)] if channels or approval.severity >= ALWAYS_PAGED else []
    else:
        steps = _without_voters(recipients, usual, free)
    paused_until = min(busy[user.pk] for user in wanted) if wanted and not free else None
    return ApprovalRoute(steps, standing.can_be_met, _note(standing), paused_until, unreachable)


def _without_voters(recipients: Recipients, usual: list[RouteStep], free: list[User]) -> list[RouteStep]:
    """The usual route, for the operators who may still vote. If it reaches none of them, they are all paged."""
    owners = {None, *(user.pk for user in free)}
    steps = [RouteStep([each for each in step.channels if each.user_id in owners], step.wait) for step in usual]
    if usual and not first_channels(steps):
        return [RouteStep(recipients.contacts_of(free) or recipients.channels, DEFAULT_WAIT)]
    return steps


def _fallback(recipients: Recipients, usual: list[RouteStep], approval: Escalation) -> list[Channel]:
    """Where to tell someone who has no contact channel: the policy's shared channels, the queue's, or the admins."""
    shared = [channel for step in usual for channel in step.channels if channel.user_id is None]
    return usable(shared) or usable(recipients.channels) or recipients.contacts_of(_admins(approval))


def _admins(approval: Escalation) -> list[User]:
    admins = User.objects.filter(is_active=True, memberships__queue=approval.queue_id, memberships__role=Role.ADMIN)
    return list(admins.order_by("username"))


def _busy_until(approval: Escalation) -> dict[int | None, datetime]:
    """The ids of those who have claimed or snoozed it. That pauses only their own pages."""
    busy: dict[int | None, datetime] = {
        each.user_id: each.until for each in approval.snoozes.filter(until__gt=clock.now())
    }
    has_risen = approval.severity > (approval.claimed_severity or Severity.CRITICAL)
    if approval.is_claimed and approval.claim_expires_at and not has_risen:
        until = approval.claim_expires_at
        busy[approval.claimed_by_id] = max(until, busy.get(approval.claimed_by_id, until))
    return busy


def _note(standing: Standing) -> str:
    if not standing.can_be_met:
        return "Can’t be approved until an admin names other approvers"
    count = f"{standing.missing}{' more' if standing.votes else ''} approval{'s' if standing.missing > 1 else ''}"
    word = "and" if len(standing.needed) == standing.missing else "or"
    who = "" if standing.approvers is None else f" from {join_names(standing.needed, word)}"
    return f"Needs {count}{who}{', for a changed proposal' if standing.is_changed else ''}"
