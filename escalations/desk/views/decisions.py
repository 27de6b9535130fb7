"""Showing, previewing and sending the decision bar's forms."""

from contextlib import suppress

from django.contrib import messages
from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import trigger_client_event

from escalations.accounts.middleware import PageRequest
from escalations.advisor.queries import is_overruled
from escalations.approvals import proposals
from escalations.approvals.actions.votes import needs_votes
from escalations.approvals.exceptions import NotApprover, StaleProposal
from escalations.approvals.queries import get_standing
from escalations.cases.actions import holds
from escalations.cases.actions.closing import Held, NotOpen
from escalations.cases.briefs import mask_for_page
from escalations.cases.queries import get_case_or_404
from escalations.desk.forms import prefill
from escalations.desk.forms.bar import bind_form, form_classes, restore_draft
from escalations.desk.forms.decision import DecisionForm
from escalations.desk.forms.shortcuts import ShortcutForm
from escalations.desk.queries.case import latest_follow_up
from escalations.desk.queries.holds import own_decision, own_draft
from escalations.desk.views.case import render_case
from escalations.desk.views.case_list import query_number
from escalations.lib.exceptions import Invalid
from escalations.lib.invisible import mark
from escalations.lib.json import codec
from escalations.lib.redaction import redact_text
from escalations.models import Decision, Escalation, Kind, Role, State, User
from escalations.models.decisions import decision_verb


@require_http_methods(["GET", "HEAD", "POST"])
def decide(request: PageRequest, public_id: str) -> HttpResponse:
    escalation = get_case_or_404(request, public_id, Role.OPERATOR)
    if request.method != "POST":
        if not escalation.is_open and not request.htmx:
            return redirect(escalation)
        return render_case(request, escalation, _prefilled_form(request, escalation))

    if "shortcut" in request.POST:
        return _send_shortcut(request, escalation)
    form = bind_form(escalation, request.POST)
    if form.decision and "preview" not in request.POST:
        try:
            with suppress(NotOpen, Held, holds.Outdated, StaleProposal):
                return _submit(request, escalation, form.decision, form.cleaned_data["seen"])
        except NotApprover as error:
            form.add_error(None, str(error))
            return render_case(request, escalation, form, 422 if request.htmx else 403)
        escalation = get_case_or_404(request, public_id)
        if _is_repeat(form.decision, escalation, request.user):  # A retry after a lost response.
            return _sent(request, escalation, form.decision, is_repeat=True)
        if form.standing and escalation.is_open:  # The proposal may have changed since the form read it.
            form = bind_form(escalation, request.POST)
        return render_case(request, escalation, form, 409)
    if not escalation.is_open or form.is_stale:
        return render_case(request, escalation, form, 409)
    return render_case(request, escalation, form, 200 if form.decision else 422)


@require_POST
def preview(request: PageRequest, public_id: str) -> HttpResponse:
    """Show what the amend form would send, without changing anything."""
    data = request.POST.copy()
    data["action"] = "resubmit"
    form = bind_form(get_case_or_404(request, public_id, Role.OPERATOR), data)
    return render(request, "desk/decisions/_preview.html", {"form": form, "live": True})


@require_safe
def brief_as_json(request: PageRequest, public_id: str) -> HttpResponse:
    """Return the escalation's own brief, or that of the follow-up in the query."""
    escalation = get_case_or_404(request, public_id)
    source = escalation.follow_ups.filter(pk=query_number(request, "follow_up") or 0).first() or escalation
    text = codec.dumps(mask_for_page(source.brief.content), indent=2)
    return HttpResponse(
        mark(text) if escalation.kind == Kind.APPROVAL else text, content_type="text/plain; charset=utf-8"
    )


def _send_shortcut(request: PageRequest, escalation: Escalation) -> HttpResponse:
    form = ShortcutForm(request.POST)
    try:
        decision = form.build_decision(escalation)
        return _submit(request, escalation, decision, form.cleaned_data["seen"])
    except NotApprover as error:
        return _refused(request, escalation, str(error), 422 if request.htmx else 403)
    except Invalid as invalid:
        return _refused(request, escalation, invalid.errors[0].detail.replace("`", ""), 422)
    except (NotOpen, Held, holds.Outdated, StaleProposal) as conflict:
        if _is_repeat(decision, conflict.escalation, request.user):  # A retry after a lost response.
            return _sent(request, escalation, decision, is_repeat=True)
        return _refused(request, conflict.escalation, str(conflict), 409)


def _submit(request: PageRequest, escalation: Escalation, decision: Decision, seen: int | None) -> HttpResponse:
    shown = request.POST.get("proposal") or proposals.AS_ASKED
    draft = _draft(request.POST)
    if holds.submit(escalation, decision, request.user, last_attempt_seen=seen, form_data=draft, shown=shown):
        return _sent(request, escalation, decision)
    standing = get_standing(escalation)
    count = f": {len(standing.votes)} of {standing.required}" if standing else ""
    messages.success(request, f"Your vote on {mark(escalation.task.name)} is counted{count}.")
    if request.htmx:
        return render(request, "desk/holds/_response.html", {"voted_on": escalation})
    return redirect(escalation)


def _refused(request: PageRequest, escalation: Escalation, reason: str, status: int) -> HttpResponse:
    messages.error(request, f"Your decision on {mark(escalation.task.name)} was not sent. {reason}")
    if request.htmx:
        return render(request, "desk/holds/_response.html", status=status)
    return render_case(request, escalation, status=status)


def _sent(request: PageRequest, escalation: Escalation, decision: Decision, *, is_repeat: bool = False) -> HttpResponse:
    verb = decision_verb(decision.action, escalation.kind)
    if decision.accepted_attempt:
        verb = "Accepted"
    elif decision.passed_confidence is not None:
        verb = "Go-ahead given"
    summary = f"{verb}: {mark(escalation.task.name)} of {escalation.agent.name}."
    if is_repeat:
        messages.success(request, f"{summary} It had already been sent, and counts once.")
    elif not escalation.queue.undo_seconds:  # A held decision has its own notice.
        messages.success(request, summary)
    if not request.htmx:
        return redirect(escalation)
    response = render(request, "desk/holds/_response.html")
    # The desk doesn't need this event, but version 1.0 sent it.
    return trigger_client_event(response, "agency:decided", {"id": escalation.public_id})


def _draft(data: QueryDict) -> dict[str, list[str]]:
    draft = {name: values for name, values in data.lists() if name != "csrfmiddlewaretoken"}
    return draft | {"note": [redact_text(data.get("note", ""))]}


def _is_repeat(decision: Decision, escalation: Escalation, user: User) -> bool:
    def content(each: Decision) -> str:
        return codec.canonical([each.action, each.content_digest(), each.brief and each.brief.content])

    sent = own_decision(escalation, user)
    if sent and needs_votes(escalation, decision):  # What was sent has the other voters' messages too.
        return proposals.digest(decision) == proposals.digest(sent) and decision.message in sent.message
    return sent is not None and content(decision) == content(sent)


def _prefilled_form(request: PageRequest, escalation: Escalation) -> DecisionForm | None:
    """Fill a form as the query asks, or else from the user's undone decision."""
    if not request.GET and (draft := own_draft(escalation, request.user)):
        return restore_draft(escalation, draft)
    follow_up = latest_follow_up(escalation)
    brief = (follow_up or escalation).brief.content
    if earlier_id := request.GET.get("from"):
        earlier = get_case_or_404(request, earlier_id)
        if earlier.state != State.DECIDED or earlier.queue_id != escalation.queue_id:
            raise Http404
        values = prefill.from_decision(brief, earlier, request.GET.getlist("pick"))
    elif is_overruled(escalation, request.GET.get("message", "")):
        return None
    else:
        values = prefill.from_suggestion(brief, request.GET)
    if not escalation.is_open or values.action not in escalation.allowed_actions:
        return None
    return form_classes(escalation)[values.action](escalation, follow_up, prefill=values)
