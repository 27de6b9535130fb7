"""The two POSTs with which an agent reports, and the list of what they opened."""

from typing import Any

from django.http import HttpResponse
from ninja import Query, Router

from escalations.actions import deadlines, reporting, waiting
from escalations.actions.idempotency import Receipt, once
from escalations.api import presenting, schemas
from escalations.api.http import Request, agent_of, answer, page_size, read_body
from escalations.api.schemas import requests
from escalations.documents.redaction import redact_id
from escalations.models import Escalation
from escalations.queries import filters
from escalations.reports.filing import read_escalation, read_report

router = Router(tags=["Reporting and listing"])


@router.post(
    "/escalations",
    response={200: schemas.Escalation, 201: schemas.Escalation},
    openapi_extra=requests.takes(requests.EscalationReport),
)
def file_escalation(request: Request) -> HttpResponse:
    """Ask for a decision, without triage. The answer is 200 when the report joined the task's open failure."""
    agent, body = agent_of(request), read_body(request)
    filing = read_escalation(body.value)

    def act() -> Receipt:
        filed = reporting.file_escalation(agent, filing)
        return Receipt(200 if filed.joined else 201, {"warnings": [*body.warnings, *filing.warnings]}, filed.escalation)

    receipt = once(body.key, act)
    return answer(_current(request, receipt.escalation, receipt.answer.get("warnings")), receipt.status)


@router.post("/attempts", response={201: schemas.Verdict}, openapi_extra=requests.takes(requests.Report))
def report_attempt(request: Request) -> HttpResponse:
    """Report a try at a task, failed or not, and get triage's verdict."""
    agent, body = agent_of(request), read_body(request)
    filing = read_report(body.value)

    def act() -> Receipt:
        triaged = reporting.report_attempt(agent, filing)
        verdict = presenting.verdict(triaged, [*body.warnings, *filing.warnings])
        return Receipt(201, verdict, triaged.escalation, triaged.task.pk)

    receipt = once(body.key, act)
    return answer(receipt.answer | {"escalation": _current(request, receipt.escalation)}, receipt.status)


@router.get("/escalations", response=schemas.EscalationList)
def list_escalations(
    request: Request, wanted: Query[requests.ListFilters], limit: int = 50, cursor: str = ""
) -> HttpResponse:
    """Newest first, without briefs and results."""
    caller = request.auth.caller
    wanted.task_id = wanted.task_id and redact_id(wanted.task_id)
    chosen, limit = filters.Filters.read(wanted.model_dump()), page_size(limit)
    deadlines.settle_all()
    page = filters.page(caller, chosen, cursor, limit)
    items = [presenting.list_item(request, escalation) for escalation in page.items]
    return answer({"items": items, "next_cursor": page.next_cursor})


def _current(request: Request, escalation: Escalation | None, warnings: list[str] | None = None) -> Any:
    if escalation is None:
        return None
    escalation = deadlines.settle(escalation)
    waiting.note_fetched(escalation, agent_of(request))
    return presenting.escalation(request, escalation, warnings)
