"""What a supervisor calls, besides deciding."""

from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from ninja import Router

from escalations.actions import deadlines, routing
from escalations.actions.idempotency import Receipt, once, recall
from escalations.api import presenting, schemas
from escalations.api.http import Request, agent_of, answer, read_body
from escalations.api.parking import Poll
from escalations.api.schemas import requests
from escalations.models import Agent
from escalations.queries import escalations
from escalations.queries.access import is_own

router = Router(tags=["Supervisors"])


@router.get("/inbox", response=schemas.Inbox)
def inbox(request: Request, wait: float = 0) -> HttpResponse:
    """Up to 100 escalations that wait on this supervisor, most urgent first. With none, it waits `wait` seconds."""
    supervisor, poll = agent_of(request), Poll.of(request)
    seconds = poll.seconds_left(wait)
    deadlines.settle_all()
    waiting = escalations.inbox(supervisor)[: escalations.INBOX_SIZE]
    items = [presenting.escalation(request, escalation) for escalation in waiting]
    if not items:
        poll.park_seconds = seconds
    return answer({"items": items})


@router.post(
    "/escalations/{id}/pass",
    response={200: schemas.Escalation, 409: schemas.Conflict},
    openapi_extra=requests.takes(None),
)
def pass_up(request: Request, id: str) -> HttpResponse:
    """Send it one level up: to this supervisor's own supervisor, or else to the people."""
    caller, body = request.auth.caller, read_body(request, optional=True)
    # A repeat comes first, because by then the escalation is out of this supervisor's sight.
    receipt = recall(body.key)
    if receipt is None:
        escalation = deadlines.settle(escalations.find_to_decide(caller, id))
        if not isinstance(caller, Agent) or is_own(escalation, caller):
            raise PermissionDenied("Only the supervisor that an escalation waits on may pass it up.")
        receipt = once(body.key, lambda: Receipt(200, escalation=routing.pass_up(escalation, caller)))
    return answer(presenting.escalation(request, receipt.escalation or escalation), receipt.status)
