"""A closed case on one page, as whoever decided it saw it."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from escalations.accounts.middleware import PageRequest
from escalations.cases.queries import get_case_or_404
from escalations.desk.attempts.timeline import build_timeline
from escalations.desk.queries import case
from escalations.events.types import EventType
from escalations.lib.redaction import redact
from escalations.models import Escalation, State


@require_safe
def show(request: PageRequest, public_id: str) -> HttpResponse:
    escalation = get_case_or_404(request, public_id)
    if escalation.is_open:
        return redirect(escalation)
    last = case.last_attempt_shown(escalation)
    context = {
        "escalation": escalation,
        "task": escalation.task,
        "brief": redact(escalation.brief.content),
        "timeline": build_timeline(escalation.task, last, opened=last),
        "events": case.events_of(escalation),
    }
    return render(request, "desk/as_decided.html", context | closing_context(escalation))


def closing_context(escalation: Escalation) -> dict[str, Any]:
    """Build the context of _closing.html, which says how an escalation closed."""
    closing: dict[str, Any] = {}
    if erasure := case.erasure_of(escalation):
        if erasure.event and erasure.event.at >= escalation.created_at:
            closing["erased"] = erasure.event
        elif erasure.trimmed_before and erasure.trimmed_before > escalation.created_at:
            closing["trimmed_before"] = erasure.trimmed_before
    if escalation.state != State.DECIDED:
        closing["withdrawal"] = escalation.events.filter(type__startswith=EventType.WITHDRAWN).first()
        return {"closing": closing}
    decision = escalation.decision
    closing |= {
        "decider": case.decider_now(escalation),
        "took": decision.decided_at - escalation.created_at,
        "unseen": case.attempts_by_closing(escalation) - decision.last_attempt_seen,
        "message": redact(decision.message),
        "result": redact(decision.result),
        "handoff": redact(decision.handoff),
    }
    return {"closing": closing, "decision": decision}
