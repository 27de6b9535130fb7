"""The decision bar: its three forms, their initial values, and submitting one."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import trigger_client_event

from escalations.accounts.middleware import PageRequest, operator
from escalations.cases.actions import deciding
from escalations.cases.actions.closing import NotOpen
from escalations.cases.briefs import LOCKED_KEYS
from escalations.cases.queries import get_case_or_404
from escalations.desk.forms.amend import AmendForm
from escalations.desk.forms.approve import ApproveForm
from escalations.desk.forms.decision import AbortForm, DecisionForm, Prefill
from escalations.desk.forms.resolve import ResolveForm
from escalations.lib.json import codec
from escalations.lib.json.patch import merge_patch, patch_between
from escalations.lib.redaction import redact
from escalations.models import Escalation, Role, State, Via
from escalations.models.decisions import decision_verb
from escalations.transcripts.values import as_list


def form_classes(escalation: Escalation) -> dict[str, type[DecisionForm]]:
    """The form for each action, in the bar's order."""
    if escalation.kind == "approval":
        return {"resubmit": ApproveForm, "resolve": ResolveForm, "abort": AbortForm}
    return {"resolve": ResolveForm, "resubmit": AmendForm, "abort": AbortForm}


@require_http_methods(["GET", "HEAD", "POST"])
def decide(request: PageRequest, public_id: str) -> HttpResponse:
    escalation = get_case_or_404(request, public_id, Role.OPERATOR)
    if request.method != "POST":
        if not escalation.is_open and not request.htmx:
            return redirect(escalation)
        return _render_bar(request, escalation, _prefilled_form(request, escalation))

    if (action := request.POST.get("action", "")) not in form_classes(escalation):
        raise BadRequest("The form names no action.")
    form = form_classes(escalation)[action](escalation, request.POST)
    form.full_clean()
    if not escalation.is_open:
        return _render_bar(request, escalation, form, 409)
    if form.decision is None or "preview" in request.POST:
        return _render_bar(request, escalation, form, 200 if form.decision else 422)
    try:
        escalation = deciding.decide(
            escalation, form.decision, operator(request), Via.PAGE, last_attempt_seen=form.cleaned_data["seen"]
        )
    except NotOpen as error:
        return _render_bar(request, error.escalation, form, 409)

    messages.success(
        request, f"{decision_verb(action, escalation.kind)}: {escalation.task.name} of {escalation.agent.name}."
    )
    if not request.htmx:
        return redirect(escalation)
    return trigger_client_event(
        _render_bar(request, escalation), "agency:decided", {"id": escalation.public_id}, after="swap"
    )


@require_POST
def preview(request: PageRequest, public_id: str) -> HttpResponse:
    """Show what the amend form would send, without changing anything."""
    escalation = get_case_or_404(request, public_id, Role.OPERATOR)
    form = form_classes(escalation)["resubmit"](escalation, request.POST)
    form.full_clean()
    return render(request, "desk/decisions/_preview.html", {"form": form, "live": True})


@require_safe
def brief_as_json(request: PageRequest, public_id: str) -> HttpResponse:
    brief = redact(get_case_or_404(request, public_id).brief.content)
    return HttpResponse(codec.dumps(brief, indent=2), content_type="text/plain; charset=utf-8")


def bar_context(escalation: Escalation, started: DecisionForm | None = None) -> dict[str, Any]:
    """Build the forms. A closed escalation gets only the one that was sent too late, so its draft isn't lost."""
    forms = [started] if started else []
    if escalation.is_open:
        order = form_classes(escalation)
        forms = [started if started and started.action == action else order[action](escalation) for action in order]
    return {"escalation": escalation, "forms": forms}


def _prefilled_form(request: PageRequest, escalation: Escalation) -> DecisionForm | None:
    prefill = _prefill_from_suggestion(escalation, request.GET)
    if earlier_id := request.GET.get("from"):
        earlier = get_case_or_404(request, earlier_id)
        if earlier.state != State.DECIDED or earlier.queue_id != escalation.queue_id:
            raise Http404
        prefill = _prefill_from_decision(escalation, earlier)
    if not escalation.is_open or prefill.action not in escalation.allowed_actions:
        return None
    return form_classes(escalation)[prefill.action](escalation, prefill=prefill)


def _prefill_from_decision(escalation: Escalation, earlier: Escalation) -> Prefill:
    """Copy an earlier decision, applying its amendment to this task's own brief."""
    decision = earlier.decision
    brief = None
    if decision.brief:
        patch = patch_between(redact(earlier.brief.content), redact(decision.brief.content))
        patch = {key: value for key, value in patch.items() if key not in (*LOCKED_KEYS, "retry_count")}
        brief = merge_patch(redact(escalation.brief.content), patch)
    return Prefill(decision.action, redact(decision.message), redact(decision.result), brief)


def _prefill_from_suggestion(escalation: Escalation, query: QueryDict) -> Prefill:
    brief = None
    if constraint := " ".join(query.get("constraint", "").split()):
        brief = redact(escalation.brief.content)
        brief = brief | {"constraints": [*as_list(brief.get("constraints") or []), constraint]}
    return Prefill(query.get("action", ""), query.get("message", ""), brief=brief)


def _render_bar(
    request: PageRequest, escalation: Escalation, form: DecisionForm | None = None, status: int = 200
) -> HttpResponse:
    template = "desk/decisions/_response.html" if request.htmx else "desk/decisions/decide.html"
    return render(request, template, bar_context(escalation, form), status=status)
