"""The two POSTs with which an agent reports, and the list of what they opened."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from ninja import Router

from escalations import models
from escalations.accounts.access import is_own
from escalations.accounts.authentication import ApiRequest, require_agent
from escalations.cases import queries as case_queries
from escalations.cases import serializers
from escalations.cases.actions import deadlines, polling
from escalations.cases.api import list_router
from escalations.cases.queries import INBOX_SIZE, find_to_decide
from escalations.cases.schemas import Conflict, Escalation
from escalations.idempotency import SavedResponse, find_response, read_body, run_once
from escalations.intake import schemas
from escalations.intake.actions import reports, routing
from escalations.intake.actions.reports import TriageResult
from escalations.intake.parsing.reports import parse_attempt_report, parse_escalation_report
from escalations.lib import openapi
from escalations.lib.api import json_response
from escalations.lib.long_poll import Poll
from escalations.models import Agent

router = list_router  # django-ninja needs GET and POST /escalations on one router.

supervisors_router = Router(tags=["Supervisors"])


def _present_verdict(triaged: TriageResult, warnings: list[str]) -> dict[str, Any]:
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
    response={200: Escalation, 201: Escalation},
    openapi_extra=openapi.request_body(schemas.EscalationReport),
)
def file_escalation(request: ApiRequest) -> HttpResponse:
    """Ask for a decision, without triage. The answer is 200 when the report joined the task's open failure."""
    agent, body = require_agent(request), read_body(request)
    report = parse_escalation_report(body.value)

    def act() -> SavedResponse:
        filed = reports.file_escalation(agent, report)
        return SavedResponse(
            200 if filed.joined else 201, {"warnings": [*body.warnings, *report.warnings]}, filed.escalation
        )

    receipt = run_once(body.key, act)
    return json_response(_current(request, receipt.escalation, receipt.answer.get("warnings")), receipt.status)


@router.post("/attempts", response={201: schemas.Verdict}, openapi_extra=openapi.request_body(schemas.Report))
def report_attempt(request: ApiRequest) -> HttpResponse:
    """Report a try at a task, failed or not, and get triage's verdict."""
    agent, body = require_agent(request), read_body(request)
    report = parse_attempt_report(body.value)

    def act() -> SavedResponse:
        triaged = reports.report_attempt(agent, report)
        verdict = _present_verdict(triaged, [*body.warnings, *report.warnings])
        return SavedResponse(201, verdict, triaged.escalation, triaged.task.pk)

    receipt = run_once(body.key, act)
    return json_response(receipt.answer | {"escalation": _current(request, receipt.escalation)}, receipt.status)


def _current(request: ApiRequest, escalation: models.Escalation | None, warnings: list[str] | None = None) -> Any:
    if escalation is None:
        return None
    escalation = deadlines.enforce(escalation)
    polling.record_fetch(escalation, require_agent(request))
    return serializers.escalation(request, escalation, warnings)


@supervisors_router.get("/inbox", response=schemas.Inbox)
def inbox(request: ApiRequest, wait: float = 0) -> HttpResponse:
    """Up to 100 escalations that wait on this supervisor, most urgent first. With none, it waits `wait` seconds."""
    supervisor, poll = require_agent(request), Poll.of(request)
    seconds = poll.seconds_left(wait)
    deadlines.enforce_all()
    waiting = case_queries.inbox(supervisor)[:INBOX_SIZE]
    items = [serializers.escalation(request, escalation) for escalation in waiting]
    if not items:
        poll.park_seconds = seconds
    return json_response({"items": items})


@supervisors_router.post(
    "/escalations/{id}/pass",
    response={200: Escalation, 409: Conflict},
    openapi_extra=openapi.request_body(None),
)
def pass_up(request: ApiRequest, id: str) -> HttpResponse:
    """Send it one level up: to this supervisor's own supervisor, or else to the people."""
    caller, body = request.auth.caller, read_body(request, optional=True)
    # A repeat comes first, because by then the escalation is out of this supervisor's sight.
    receipt = find_response(body.key)
    if receipt is None:
        escalation = deadlines.enforce(find_to_decide(caller, id))
        if not isinstance(caller, Agent) or is_own(escalation, caller):
            raise PermissionDenied("Only the supervisor that an escalation waits on may pass it up.")
        receipt = run_once(body.key, lambda: SavedResponse(200, escalation=routing.pass_up(escalation, caller)))
    return json_response(serializers.escalation(request, receipt.escalation or escalation), receipt.status)
