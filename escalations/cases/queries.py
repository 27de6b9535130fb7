"""One escalation, and what belongs to it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q
from django.http import Http404

from escalations import clock
from escalations.accounts.access import Caller, is_own, visible_escalations
from escalations.accounts.middleware import PageRequest
from escalations.cases.actions import deadlines
from escalations.models import (
    Agent,
    Attempt,
    Escalation,
    EscalationQuerySet,
    Role,
    State,
    User,
    prepared_sql,
)

LATEST_ATTEMPTS = 100
INBOX_SIZE = 100
_IDS_PER_QUERY = 500
_RELATED = ("queue", "agent", "task", "brief", "decision__brief")


def get_case_or_404(request: PageRequest, public_id: str, role: Role = Role.AUDITOR) -> Escalation:
    """With its queue, agent, task, brief and decision, and its deadline applied."""
    try:
        escalation = find_escalation(request.member, public_id)
    except Escalation.DoesNotExist:
        raise Http404 from None
    request.member.require(role, escalation.queue_id)
    return deadlines.enforce(escalation)


def find_escalation(caller: Caller, public_id: str) -> Escalation:
    """Raises `DoesNotExist` alike for one that isn't there and one that isn't the caller's to see."""
    return visible_escalations(caller).select_related(*_RELATED).get(public_id=public_id)


def find_for_poll(caller: Caller, public_id: str) -> Escalation:
    """Like `find_escalation`, but without its related rows."""
    escalation = prepared_sql.find_escalation(public_id)
    if escalation and is_own(escalation, caller):
        return escalation
    return visible_escalations(caller).get(public_id=public_id)


def closed_among(public_ids: list[str]) -> Iterator[str]:
    closed = Escalation.objects.exclude(state=State.OPEN).values_list("public_id", flat=True)
    for start in range(0, len(public_ids), _IDS_PER_QUERY):
        yield from closed.filter(public_id__in=public_ids[start : start + _IDS_PER_QUERY])


def find_to_decide(caller: Caller, public_id: str) -> Escalation:
    """A supervisor also finds one that closed while it had it, and so learns who was quicker."""
    if not isinstance(caller, Agent):
        return find_escalation(caller, public_id)
    return Escalation.objects.select_related(*_RELATED).get(Q(agent=caller) | Q(waiting_on=caller), public_id=public_id)


def inbox(supervisor: Agent) -> EscalationQuerySet:
    waiting = Escalation.objects.open().filter(waiting_on=supervisor, waiting_on_until__isnull=False)
    return waiting.select_related(*_RELATED).order_by("-severity", "created_at", "id")


def attempts_of(escalation: Escalation, *, before: int | None = None, limit: int = LATEST_ATTEMPTS) -> list[Attempt]:
    """The task's latest attempts, oldest first."""
    attempts = Attempt.objects.filter(task_id=escalation.task_id)
    if before is not None:
        attempts = attempts.filter(number__lt=before)
    return list(attempts.order_by("-number")[:limit])[::-1]


@dataclass(frozen=True, slots=True)
class Claim:
    user: User
    until: datetime


def incident_members(escalation: Escalation) -> EscalationQuerySet:
    """The open escalations with its fingerprint. Without one, or while a supervisor has it, it stands alone."""
    if escalation.fingerprint and not escalation.waiting_on_id:
        alike = Q(queue_id=escalation.queue_id, fingerprint=escalation.fingerprint, waiting_on=None)
    else:
        alike = Q(pk=escalation.pk)
    return Escalation.objects.open().filter(alike)


def current_claim(escalation: Escalation) -> Claim | None:
    """Its incident's claim, which also covers members that arrived after it was made."""
    claimed = incident_members(escalation).filter(claim_expires_at__gt=clock.now())
    held = next(iter(claimed.select_related("claimed_by").only("claimed_by", "claim_expires_at")[:1]), None)
    return Claim(held.claimed_by, held.claim_expires_at) if held and held.claimed_by and held.claim_expires_at else None


def is_snoozed(escalation: Escalation) -> bool:
    """Until its time is up, or another failure joins its incident."""
    now, until = clock.now(), escalation.snoozed_until
    if not escalation.is_open or until is None or until <= now:
        return False
    return not incident_members(escalation).exclude(snoozed_until__gt=now).exists()
