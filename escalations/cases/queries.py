from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q, QuerySet
from django.shortcuts import get_object_or_404

from escalations import clock
from escalations.accounts.access import Caller, is_own, visible_escalations
from escalations.accounts.middleware import PageRequest
from escalations.cases.actions import deadlines
from escalations.events.types import EventType
from escalations.models import (
    Agent,
    Attempt,
    Escalation,
    EscalationQuerySet,
    Hold,
    Role,
    State,
    Transcript,
    User,
    prepared_sql,
)
from escalations.models.approvals import ApprovalSnooze
from escalations.models.batches import BatchMember

LATEST_ATTEMPTS = 100
INBOX_SIZE = 100
_IDS_PER_QUERY = 500
_RELATED = ("queue", "agent", "task", "brief", "decision__brief")


def get_case_or_404(request: PageRequest, public_id: str, role: Role = Role.AUDITOR) -> Escalation:
    """Load an escalation with its related rows, check the role, and apply its hold or deadline if due."""
    escalations = visible_escalations(request.member).select_related(*_RELATED, "outage_member__outage")
    escalation = get_object_or_404(escalations, public_id=public_id)
    request.member.require(role, escalation.queue_id)
    return deadlines.enforce(escalation)


def find_escalation(caller: Caller, public_id: str) -> Escalation:
    """Raise `DoesNotExist` if the escalation is missing or hidden from the caller."""
    return visible_escalations(caller).select_related(*_RELATED).get(public_id=public_id)


def find_without_related(caller: Caller, public_id: str) -> Escalation:
    """Like `find_escalation`, but without its related rows."""
    escalation = prepared_sql.find_escalation(public_id)
    if escalation and is_own(escalation, caller):
        return escalation
    return visible_escalations(caller).get(public_id=public_id)


def without_own_holds(escalations: EscalationQuerySet, user: User) -> EscalationQuerySet:
    """Leave out those that the user has a held decision on: to its author, that decision is already made."""
    return escalations.exclude(pk__in=user.holds.filter(state=Hold.State.HELD).values("escalation_id"))


def closed_or_held_ids(public_ids: list[str]) -> Iterator[str]:
    closed = Escalation.objects.exclude(state=State.OPEN, held_until=None).values_list("public_id", flat=True)
    for start in range(0, len(public_ids), _IDS_PER_QUERY):
        yield from closed.filter(public_id__in=public_ids[start : start + _IDS_PER_QUERY])


def find_to_decide(caller: Caller, public_id: str) -> Escalation:
    """Like `find_escalation`, but a supervisor also finds one that closed in its inbox, to learn who decided."""
    if not isinstance(caller, Agent):
        return find_escalation(caller, public_id)
    return Escalation.objects.select_related(*_RELATED).get(Q(agent=caller) | Q(waiting_on=caller), public_id=public_id)


def inbox(supervisor: Agent) -> EscalationQuerySet:
    return Escalation.objects.in_inbox(supervisor).select_related(*_RELATED).order_by("-severity", "created_at", "id")


def busy_supervisor_ids() -> list[int]:
    """The ids of the supervisors whose inbox isn't empty."""
    return list(Escalation.objects.supervised().values_list("waiting_on", flat=True).distinct())


def latest_attempts(escalation: Escalation, *, before: int | None = None) -> tuple[QuerySet[Attempt], int]:
    """The task's latest attempts, oldest first, and the number of the first of them."""
    attempts = Attempt.objects.filter(task_id=escalation.task_id).order_by("number")
    if before is not None:
        attempts = attempts.filter(number__lt=before)
    numbers = list(attempts.reverse().values_list("number", flat=True)[:LATEST_ATTEMPTS])
    return attempts.filter(number__in=numbers), min(numbers, default=1)


def latest_transcript(escalation: Escalation, *conditions: Q) -> Transcript | None:
    """Return the escalation's latest transcript, or else the last from an attempt before it."""
    earlier = Q(escalation=None, created_at__lte=escalation.created_at)
    of_task = Transcript.objects.filter(*conditions, task_id=escalation.task_id)
    ids = of_task.filter(Q(escalation=escalation) | earlier).values("pk")
    # In a subquery, so that the database sorts ids and not whole transcripts.
    return Transcript.objects.filter(pk__in=ids.order_by("-pk")[:1]).first()


def chosen_at(escalation: Escalation) -> datetime:
    """When a closed escalation's ending was chosen. That is before any time to undo it, or a batch's canaries."""
    in_batch = BatchMember.objects.filter(escalation=escalation, state=BatchMember.State.DECIDED)
    if started_at := in_batch.values_list("batch__created_at", flat=True).first():
        return started_at
    steps = (EventType.DECISION_HELD, EventType.DECISION_UNDONE, EventType.DECISION_CANCELLED)
    lost_votes = (EventType.VOTE_WITHDRAWN, EventType.VOTE_VOIDED)  # These end the hold of a last vote.
    last = escalation.events.filter(type__in=steps + lost_votes).order_by("pk").last()
    if last and last.type == EventType.DECISION_HELD:
        return last.at
    assert escalation.closed_at
    return escalation.closed_at


def last_attempt_before_closing(escalation: Escalation) -> int:
    before = escalation.task.attempts.filter(created_at__lte=escalation.closed_at).order_by("-number")
    return before.values_list("number", flat=True).first() or 0


def transcript_seen(escalation: Escalation, moment: datetime, last_attempt: int) -> Transcript | None:
    """Return the transcript of a case page that showed attempts up to `last_attempt`, and was open at `moment`."""
    return latest_transcript(escalation, Q(created_at__lte=moment), ~Q(attempt_number__gt=last_attempt))


@dataclass(frozen=True, slots=True)
class Claim:
    user: User
    until: datetime


def incident_members(escalation: Escalation) -> EscalationQuerySet:
    """The open escalations in its incident. With no fingerprint, or while a supervisor has it, it is alone."""
    members = Escalation.objects.open_or_overdue()  # The set must not shrink between locking and updating it.
    if escalation.fingerprint and not escalation.waiting_on_id:
        return members.in_incident(escalation.incident_id).filter(waiting_on=None)
    return members.filter(pk=escalation.pk)


def current_claim(escalation: Escalation) -> Claim | None:
    """The incident's claim, which also covers members that arrive later."""
    claimed = incident_members(escalation).open().filter(claim_expires_at__gt=clock.now())
    held = next(iter(claimed.select_related("claimed_by").only("claimed_by", "claim_expires_at")[:1]), None)
    return Claim(held.claimed_by, held.claim_expires_at) if held and held.claimed_by and held.claim_expires_at else None


def snoozed_for(escalation: Escalation, user: User) -> datetime | None:
    """When it wakes, if it is snoozed for this person."""
    if escalation.approvals_required and escalation.is_open:
        own = escalation.snoozes.filter(user=user, until__gt=clock.now())
        return own.values_list("until", flat=True).first()
    return escalation.snoozed_until if is_snoozed(escalation) else None


def own_snoozes(user: User) -> Q:
    """The approvals that this person has snoozed for themselves."""
    return Q(pk__in=ApprovalSnooze.objects.filter(user=user, until__gt=clock.now()).values("escalation"))


def is_snoozed(escalation: Escalation) -> bool:
    """Whether it is snoozed. A snooze ends early when another failure joins the incident."""
    now = clock.now()
    if not (escalation.is_open and escalation.snoozed_until and escalation.snoozed_until > now):
        return False
    return not incident_members(escalation).open().exclude(snoozed_until__gt=now).exists()
