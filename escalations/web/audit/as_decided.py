"""A closed case on one page, as whoever decided it saw it."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from escalations.documents.redaction import redact
from escalations.models import Action, Escalation, Kind, State
from escalations.queries import as_decided
from escalations.web.access import PageRequest, case_for
from escalations.web.attempts.timeline import build_timeline

_VERBS: dict[str, str] = {Action.RESOLVE: "Resolved", Action.RESUBMIT: "Resubmitted", Action.ABORT: "Aborted"}
_APPROVAL_VERBS: dict[str, str] = {Action.RESOLVE: "Answered", Action.RESUBMIT: "Approved", Action.ABORT: "Rejected"}


@require_safe
def show(request: PageRequest, public_id: str) -> HttpResponse:
    escalation = case_for(request, public_id)
    if escalation.is_open:
        return redirect(escalation)
    last = as_decided.last_attempt_shown(escalation)
    context = {
        "escalation": escalation,
        "task": escalation.task,
        "brief": redact(escalation.brief.content),
        "timeline": build_timeline(escalation.task, last, opened=last),
        "events": as_decided.events_of(escalation),
    }
    return render(request, "audit/as_decided.html", context)


def verb_of(escalation: Escalation) -> str:
    if escalation.state != State.DECIDED:
        return escalation.state.capitalize()
    return (_APPROVAL_VERBS if escalation.kind == Kind.APPROVAL else _VERBS)[escalation.decision.action]


def closing_of(escalation: Escalation) -> dict[str, Any]:
    context: dict[str, Any] = {"escalation": escalation, "verb": verb_of(escalation)}
    if erasure := as_decided.erasure_of(escalation):
        if erasure.event and erasure.event.at >= escalation.created_at:
            context["erased"] = erasure.event
        elif erasure.trimmed_before and erasure.trimmed_before > escalation.created_at:
            context["trimmed_before"] = erasure.trimmed_before
    if escalation.state != State.DECIDED:
        return context | {"withdrawal": escalation.events.filter(type__startswith="escalation.withdrawn").first()}
    decision = escalation.decision
    return context | {
        "decision": decision,
        "decider": as_decided.decider_now(escalation),
        "took": decision.decided_at - escalation.created_at,
        "unseen": as_decided.attempts_by_closing(escalation) - decision.last_attempt_seen,
        "message": redact(decision.message),
        "result": redact(decision.result),
        "handoff": redact(decision.handoff),
    }
