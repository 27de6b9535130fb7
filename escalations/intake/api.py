"""The two POSTs with which an agent reports, and the list of what they opened."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from ninja import Router

from escalations.accounts.access import is_own
from escalations.accounts.authentication import Request, agent_of
from escalations.cases import queries as case_queries
from escalations.cases import schemas as case_schemas
from escalations.cases import serializers
from escalations.cases.actions import deadlines, polling
from escalations.cases.api import list_router
from escalations.idempotency import Receipt, once, read_body, recall
from escalations.intake import schemas
from escalations.intake.actions import reports, routing
from escalations.intake.actions.reports import Triaged
from escalations.intake.parsing.reports import read_escalation, read_report
from escalations.lib import openapi
from escalations.lib.api import answer
from escalations.lib.long_poll import Poll
from escalations.models import Agent, Escalation

router = list_router  # django-ninja needs GET and POST /escalations on one router.

supervisors_router = Router(tags=["Supervisors"])


def _present_verdict(triaged: Triaged, warnings: list[str]) -> dict[str, Any]:
    """Without its escalation."""
    given, diagnosis = triaged.verdict, triaged.assessment.diagnosis
    return {
        "action": given.action,
        "task_id": triaged.task.name,
        "attempt": triaged.task.attempt_count,
        "failure_type": triaged.assessment.failure_type,
        "error_class": diagnosis.error_class if diagnosis else None,
        "line": given.line,
        "reason": given.reason,
        "retry_delay_seconds": given.retry_delay_seconds,
        "modification_suggestion": given.modification_suggestion,
        "amended_brief": given.amended_brief,
        "salvaged_result": given.salvaged_result,
        "warnings": [*warnings, *given.warnings],
    }


@router.post(
    "/escalations",
    response={200: case_schemas.Escalation, 201: case_schemas.Escalation},
    openapi_extra=openapi.takes(schemas.EscalationReport),
)
def file_escalation(request: Request) -> HttpResponse:
    """Ask for a decision, without triage. The answer is 200 when the report joined the task's open failure."""
    agent, body = agent_of(request), read_body(request)
    filing = read_escalation(body.value)

    def act() -> Receipt:
        filed = reports.file_escalation(agent, filing)
        return Receipt(200 if filed.joined else 201, {"warnings": [*body.warnings, *filing.warnings]}, filed.escalation)

    receipt = once(body.key, act)
    return answer(_current(request, receipt.escalation, receipt.answer.get("warnings")), receipt.status)


@router.post("/attempts", response={201: schemas.Verdict}, openapi_extra=openapi.takes(schemas.Report))
def report_attempt(request: Request) -> HttpResponse:
    """Report a try at a task, failed or not, and get triage's verdict."""
    agent, body = agent_of(request), read_body(request)
    filing = read_report(body.value)

    def act() -> Receipt:
        triaged = reports.report_attempt(agent, filing)
        verdict = _present_verdict(triaged, [*body.warnings, *filing.warnings])
        return Receipt(201, verdict, triaged.escalation, triaged.task.pk)

    receipt = once(body.key, act)
    return answer(receipt.answer | {"escalation": _current(request, receipt.escalation)}, receipt.status)


def _current(request: Request, escalation: Escalation | None, warnings: list[str] | None = None) -> Any:
    if escalation is None:
        return None
    escalation = deadlines.settle(escalation)
    polling.note_fetched(escalation, agent_of(request))
    return serializers.escalation(request, escalation, warnings)


@supervisors_router.get("/inbox", response=schemas.Inbox)
def inbox(request: Request, wait: float = 0) -> HttpResponse:
    """Up to 100 escalations that wait on this supervisor, most urgent first. With none, it waits `wait` seconds."""
    supervisor, poll = agent_of(request), Poll.of(request)
    seconds = poll.seconds_left(wait)
    deadlines.settle_all()
    waiting = case_queries.inbox(supervisor)[: case_queries.INBOX_SIZE]
    items = [serializers.escalation(request, escalation) for escalation in waiting]
    if not items:
        poll.park_seconds = seconds
    return answer({"items": items})


@supervisors_router.post(
    "/escalations/{id}/pass",
    response={200: case_schemas.Escalation, 409: case_schemas.Conflict},
    openapi_extra=openapi.takes(None),
)
def pass_up(request: Request, id: str) -> HttpResponse:
    """Send it one level up: to this supervisor's own supervisor, or else to the people."""
    caller, body = request.auth.caller, read_body(request, optional=True)
    # A repeat comes first, because by then the escalation is out of this supervisor's sight.
    receipt = recall(body.key)
    if receipt is None:
        escalation = deadlines.settle(case_queries.find_to_decide(caller, id))
        if not isinstance(caller, Agent) or is_own(escalation, caller):
            raise PermissionDenied("Only the supervisor that an escalation waits on may pass it up.")
        receipt = once(body.key, lambda: Receipt(200, escalation=routing.pass_up(escalation, caller)))
    return answer(serializers.escalation(request, receipt.escalation or escalation), receipt.status)
