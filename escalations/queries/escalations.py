"""One escalation, and what belongs to it."""

import json

from django.db import connection
from django.db.models import Q, QuerySet

from escalations.models import Agent, Attempt, BriefRevision, Decision, Escalation, State, tables
from escalations.queries.access import Caller, is_own, visible_escalations

LATEST_ATTEMPTS = 100
INBOX_SIZE = 100
_WHOLE = ("queue", "agent", "task", "brief", "decision__brief")


def find(caller: Caller, public_id: str) -> Escalation:
    """Raises `DoesNotExist` alike for one that isn't there and one that isn't the caller's to see."""
    return visible_escalations(caller).select_related(*_WHOLE).get(public_id=public_id)


def find_state(caller: Caller, public_id: str) -> Escalation:
    """For a poll: the row, with its decision if it has one."""
    found = tables.select(Escalation, "public_id = %s", public_id)
    if not (found and is_own(escalation := found[0], caller)):
        return visible_escalations(caller).get(public_id=public_id)
    if escalation.state == State.DECIDED:
        [escalation.decision] = tables.select(Decision, "escalation_id = %s", escalation.pk)
        if brief_id := escalation.decision.brief_id:
            [escalation.decision.brief] = tables.select(BriefRevision, "id = %s", brief_id)
    return escalation


def closed_among(public_ids: list[str]) -> list[str]:
    """There can be tens of thousands, so they go as one value."""
    ids = json.dumps([each for each in public_ids if each.isidentifier()])  # They come straight from URLs.
    if connection.vendor == "sqlite":
        among = "IN (SELECT value FROM json_each(%s))"
    else:
        among = "= ANY (ARRAY(SELECT json_array_elements_text(%s::json)))"
    sql = f"SELECT public_id FROM escalations_escalation WHERE public_id {among} AND state <> 'open'"
    return [public_id for (public_id,) in tables.execute(sql, [ids])]


def find_to_decide(caller: Caller, public_id: str) -> Escalation:
    """A supervisor also finds one that closed while it had it, and so learns who was quicker."""
    if not isinstance(caller, Agent):
        return find(caller, public_id)
    return Escalation.objects.select_related(*_WHOLE).get(Q(agent=caller) | Q(waiting_on=caller), public_id=public_id)


def inbox(supervisor: Agent) -> QuerySet[Escalation]:
    waiting = Escalation.objects.filter(state=State.OPEN, waiting_on=supervisor, waiting_on_until__isnull=False)
    return waiting.select_related(*_WHOLE).order_by("-severity", "created_at", "id")


def attempts_of(escalation: Escalation, *, before: int | None = None, limit: int = LATEST_ATTEMPTS) -> list[Attempt]:
    """The task's latest attempts, oldest first."""
    attempts = Attempt.objects.filter(task_id=escalation.task_id)
    if before is not None:
        attempts = attempts.filter(number__lt=before)
    return list(attempts.order_by("-number")[:limit])[::-1]
