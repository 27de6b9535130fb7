from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import trigger_client_event

from escalations.accounts.middleware import PageRequest, operator
from escalations.cases.actions import deciding
from escalations.cases.actions.closing import NotOpen
from escalations.cases.queries import get_case_or_404
from escalations.desk.forms.amend import AmendForm
from escalations.desk.forms.decision import DecisionForm
from escalations.desk.forms.decision_bar import FORMS, bar_context, start_from_decision, start_from_suggestion
from escalations.lib.json import codec
from escalations.lib.redaction import redact
from escalations.models import Escalation, Role, State, Via
from escalations.models.decisions import decided_as


@require_http_methods(["GET", "HEAD", "POST"])
def decide(request: PageRequest, public_id: str) -> HttpResponse:
    escalation = get_case_or_404(request, public_id, Role.OPERATOR)
    if request.method != "POST":
        if not escalation.is_open and not request.htmx:
            return redirect(escalation)
        return _show(request, escalation, _started_form(request, escalation))

    if (action := request.POST.get("action", "")) not in FORMS:
        raise BadRequest("The form names no action.")
    form = FORMS[action](escalation, request.POST)
    form.full_clean()
    if not escalation.is_open:
        return _show(request, escalation, form, 409)
    if form.decision is None or "preview" in request.POST:
        return _show(request, escalation, form, 200 if form.decision else 422)
    try:
        escalation = deciding.decide(
            escalation, form.decision, operator(request), Via.PAGE, last_attempt_seen=form.cleaned_data["seen"]
        )
    except NotOpen as lost:
        return _show(request, lost.escalation, form, 409)

    messages.success(
        request, f"{decided_as(action, escalation.kind)}: {escalation.task.name} of {escalation.agent.name}."
    )
    if not request.htmx:
        return redirect(escalation)
    return trigger_client_event(
        _show(request, escalation), "agency:decided", {"id": escalation.public_id}, after="swap"
    )


@require_POST
def preview(request: PageRequest, public_id: str) -> HttpResponse:
    """What the amend form would send as it stands. It changes nothing."""
    form = AmendForm(get_case_or_404(request, public_id, Role.OPERATOR), request.POST)
    form.full_clean()
    return render(request, "desk/decisions/_preview.html", {"form": form, "live": True})


@require_safe
def brief_as_json(request: PageRequest, public_id: str) -> HttpResponse:
    brief = redact(get_case_or_404(request, public_id).brief.content)
    return HttpResponse(codec.dumps(brief, indent=2), content_type="text/plain; charset=utf-8")


def _started_form(request: PageRequest, escalation: Escalation) -> DecisionForm | None:
    start = start_from_suggestion(escalation, request.GET)
    if earlier_id := request.GET.get("from"):
        earlier = get_case_or_404(request, earlier_id)
        if earlier.state != State.DECIDED or earlier.queue_id != escalation.queue_id:
            raise Http404
        start = start_from_decision(escalation, earlier)
    if not escalation.is_open or start.action not in escalation.allowed_actions:
        return None
    return FORMS[start.action](escalation, start=start)


def _show(
    request: PageRequest, escalation: Escalation, form: DecisionForm | None = None, status: int = 200
) -> HttpResponse:
    template = "desk/decisions/_answer.html" if request.htmx else "desk/decisions/decide.html"
    return render(request, template, bar_context(escalation, form), status=status)
