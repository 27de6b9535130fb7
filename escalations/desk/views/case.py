"""The right half of the desk: a case, in the order in which a person reads it."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from escalations.accounts.middleware import PageRequest
from escalations.accounts.queries import operators_of
from escalations.cases.queries import current_claim, get_case_or_404, incident_members, is_snoozed
from escalations.desk.forms.case import SNOOZES, CommentForm
from escalations.desk.queries import case as desk_case
from escalations.desk.views.case_list import frame_context, query_number
from escalations.lib.redaction import redact, redact_text
from escalations.models import Escalation, Kind, Role, Severity
from escalations.triage.reasons import explain_reason

_BACKGROUND = ("goal", "task", "tried", "salvaged")


@require_safe
def case(request: PageRequest, public_id: str) -> HttpResponse:
    context = case_context(request, get_case_or_404(request, public_id))
    if request.htmx.target == "case":
        return render(request, "desk/_case.html", context)
    # The page fetches the rows afterwards: someone who was paged to this case needn't wait for the queue.
    return render(request, "desk/desk.html", frame_context(request) | context)


@require_safe
def case_live(request: PageRequest, public_id: str) -> HttpResponse:
    escalation, shown = get_case_or_404(request, public_id), query_number(request, "attempts")
    new_attempts = 0 if shown is None else escalation.task.attempt_count - shown
    return render(request, "desk/_case_live.html", live_context(request, escalation) | {"new_attempts": new_attempts})


def live_context(request: PageRequest, escalation: Escalation) -> dict[str, Any]:
    """For the parts that keep themselves up to date."""
    is_operator = request.member.has(Role.OPERATOR, escalation.queue_id)
    may_act = is_operator and escalation.is_open
    return {
        "escalation": escalation,
        "is_operator": is_operator,
        "may_act": may_act,
        "claim": current_claim(escalation) if escalation.is_open else None,
        "incident_size": incident_members(escalation).count() if escalation.is_open else 0,
        "is_snoozed": is_snoozed(escalation),
        "colleagues": operators_of(escalation.queue_id) if may_act else [],
        "snoozes": SNOOZES,
        "severities": Severity.labels[::-1],
        "moments": desk_case.history(escalation),
    }


def case_context(request: PageRequest, escalation: Escalation) -> dict[str, Any]:
    facts = escalation.facts or {}
    title = escalation.title.removesuffix(".")
    brief, previous_failure = _set_apart_previous_failure(redact(escalation.brief.content))
    return live_context(request, escalation) | {
        "brief": brief,
        "previous_failure": previous_failure,
        "call": brief.get("call") if escalation.kind == Kind.APPROVAL else None,
        "why": explain_reason(escalation.reason),
        "advice": facts.get("advice"),
        "stopped_by": facts.get("stopped_by"),
        "facts": {
            name.capitalize(): facts[name]
            for name in _BACKGROUND
            if facts.get(name, "").removesuffix(".") not in ("", title)
        },
        "precedents": [(each, redact_text(each.latest.decision.message)) for each in desk_case.precedents(escalation)],
        "comment_form": CommentForm(),
    }


def _set_apart_previous_failure(brief: dict[str, Any]) -> tuple[dict[str, Any], Any]:
    """Triage writes it into each retry's brief, and the attempts already say the same."""
    context = brief.get("context")
    if not isinstance(context, dict) or not context.get("_previous_failure"):
        return brief, None
    rest = dict(context)
    failure = rest.pop("_previous_failure")
    return {
        key: rest if key == "context" else value for key, value in brief.items() if rest or key != "context"
    }, failure
