"""Claims, assignments and snoozes, which cover a whole incident, and severity changes."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, Q

from escalations import clock
from escalations.approvals.actions import snoozes
from escalations.approvals.actions.changes import void_votes_of
from escalations.cases import queries
from escalations.cases.actions import closing
from escalations.events.actions import record_copies, record_event, via_data
from escalations.events.types import EventType
from escalations.lib.exceptions import Invalid
from escalations.lib.json import codec
from escalations.models import Actor, Escalation, EscalationQuerySet, Kind, Queue, Severity, State, Task, User, Via

_UNCLAIMED = {"claimed_by": None, "claim_expires_at": None, "claimed_severity": None}


def claim(
    escalation: Escalation, user: User, shown_holder: str | None = None, *, via: Via | None = None
) -> User | None:
    """Claim the incident or renew the claim, and return the colleague from whom it was taken over, if any.

    `shown_holder` is the name that the user's page showed, or "". A claim by anyone else is then left alone.
    """
    now = clock.now()
    until = now + timedelta(minutes=escalation.queue.claim_minutes)
    data: dict[str, Any] = {"until": codec.rfc3339(until), **via_data(via)}
    with _open_incident(escalation) as members:
        current = queries.current_claim(escalation)
        colleague = current.user if current and current.user != user else None
        if colleague and shown_holder not in (None, colleague.username):
            raise Invalid.at("", f"{colleague.username} has just claimed this. To claim it anyway, choose Take over.")
        if colleague:
            data |= {"taken_over": True, "from": colleague.username, "notify": colleague.pk}
        members.filter(first_claimed_at=None).update(first_claimed_at=now)
        changes = {"claimed_by": user, "claim_expires_at": until, "claimed_severity": F("severity")}
        _update(members, changes, EventType.CLAIMED, Actor.operator(user), **data)
    return colleague


def release(escalation: Escalation, user: User, *, via: Via | None = None) -> None:
    """Release only the user's own claim, so that a stale page can't drop a colleague's."""
    with _open_incident(escalation) as members:
        _update(members.filter(claimed_by=user), _UNCLAIMED, EventType.RELEASED, Actor.operator(user), **via_data(via))


def assign(escalation: Escalation, colleague: User | None, user: User) -> None:
    with _open_incident(escalation) as members:
        data: dict[str, Any] = {"to": colleague.username if colleague else None}
        if colleague and colleague != user:
            data["notify"] = colleague.pk
        others = members.exclude(assigned_to=colleague)
        _update(others, {"assigned_to": colleague}, EventType.ASSIGNED, Actor.operator(user), **data)


def snooze(escalation: Escalation, until: datetime, user: User) -> None:
    if escalation.approvals_required:
        snoozes.snooze(escalation, until, user)
        return
    with _open_incident(escalation) as members:
        actor = Actor.operator(user)
        _update(members, {"snoozed_until": until}, EventType.SNOOZED, actor, until=codec.rfc3339(until))


def unsnooze(escalation: Escalation, user: User) -> None:
    if escalation.approvals_required:
        snoozes.unsnooze(escalation, user)
        return
    with _open_incident(escalation) as members:
        snoozed = members.exclude(snoozed_until=None)
        _update(snoozed, {"snoozed_until": None}, EventType.UNSNOOZED, Actor.operator(user))


def keep_snooze(failure: Escalation) -> None:
    """Snooze a new failure if the task's last one with this error was snoozed, and closed with nobody's decision."""
    earlier = failure.task.escalations.any_of(failure.same_error()).filter(kind=Kind.FAILURE, pk__lt=failure.pk)
    last = earlier.values_list("snoozed_until", "severity", "state", "decision__via", named=True).last()
    if not (last and last.snoozed_until and last.snoozed_until > clock.now() and failure.severity <= last.severity):
        return
    if last.state == State.WITHDRAWN or last.decision__via == Via.DEADLINE:
        failure.snoozed_until = last.snoozed_until
        failure.save(update_fields=["snoozed_until"])
        record_event(EventType.SNOOZED, Actor.system(), failure, until=codec.rfc3339(last.snoozed_until), kept=True)


def release_all(user: User, queue: Queue, actor: Actor) -> None:
    """Remove the user's claims, assignments and votes in the queue. Call this inside a transaction."""
    void_votes_of(user, queue)
    held = Escalation.objects.open().filter(Q(claimed_by=user) | Q(assigned_to=user), queue=queue)
    for escalation in held.order_by("task_id").only("task_id"):
        still_open = Escalation.objects.open().filter(pk=closing.lock(escalation).pk)
        _update(still_open.filter(claimed_by=user), _UNCLAIMED, EventType.RELEASED, actor, holder=user.username)
        _update(still_open.filter(assigned_to=user), {"assigned_to": None}, EventType.ASSIGNED, actor, to=None)


def change_severity(escalation: Escalation, severity: Severity, user: User) -> None:
    with closing.lock_open(escalation) as escalation:
        if escalation.severity != severity:
            record_severity(escalation, severity, Actor.operator(user))


def record_severity(escalation: Escalation, severity: Severity, actor: Actor) -> None:
    """Change the severity of a locked escalation. A rise ends its snooze."""
    change = {"from": escalation.get_severity_display(), "to": severity.label}
    has_risen = severity > escalation.severity
    escalation.severity = severity
    escalation.save(update_fields=["severity"])
    record_event(EventType.SEVERITY_CHANGED, actor, escalation, **change)
    if has_risen and (escalation.snoozed_until or (escalation.approvals_required and escalation.snoozes.exists())):
        escalation.snoozes.all().delete()
        escalation.snoozed_until = None
        escalation.save(update_fields=["snoozed_until"])
        record_event(EventType.UNSNOOZED, Actor.system(), escalation, severity_rose=True)


def expire_claims() -> None:
    _expire("claim_expires_at", _UNCLAIMED, EventType.CLAIM_LAPSED)


def end_snoozes() -> None:
    _expire("snoozed_until", {"snoozed_until": None}, EventType.UNSNOOZED)
    snoozes.end_due()


def _expire(timer: str, changes: dict[str, Any], event_type: EventType) -> None:
    due = Escalation.objects.open().filter(**{f"{timer}__lte": clock.now()})
    while first := due.order_by(timer).first():
        with transaction.atomic():
            _update(_lock_incident(first) & due, changes, event_type, Actor.system())


@contextmanager
def _open_incident(escalation: Escalation) -> Iterator[EscalationQuerySet]:
    with transaction.atomic():
        members = _lock_incident(escalation)
        escalation = closing.lock(escalation)
        if escalation.is_open:
            yield members.open()
            return
    raise closing.NotOpen(escalation)  # Outside the transaction, as in `closing.lock_open`.


def _lock_incident(escalation: Escalation) -> EscalationQuerySet:
    members = queries.incident_members(escalation)
    tasks = Task.objects.filter(pk__in=members.values("task_id")).order_by("pk")
    list(tasks.select_for_update(no_key=True).values_list("pk"))
    return members


def _update(
    members: EscalationQuerySet, changes: dict[str, Any], event_type: EventType, actor: Actor, **data: Any
) -> None:
    """Update the members and record an event for each. Side effects, such as pausing paging, happen once."""
    changed = list(members.order_by("pk").values_list("pk", "task_id"))
    if not changed:
        return
    (first, _), *rest = changed
    members.filter(pk__lte=changed[-1][0]).update(**changes)
    event = record_event(event_type, actor, Escalation.objects.get(pk=first), **data)
    record_copies(event, rest)
