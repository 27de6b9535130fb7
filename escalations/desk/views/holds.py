"""Undoing a held decision or a vote, and the notices and drafts that holds leave."""

from collections.abc import Callable

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from escalations.accounts.middleware import PageRequest
from escalations.approvals.actions import changes
from escalations.cases.actions import deadlines, holds
from escalations.cases.actions.closing import NotOpen
from escalations.cases.queries import get_case_or_404
from escalations.desk.views.case import render_case
from escalations.lib.invisible import mark
from escalations.lib.text import clip
from escalations.models import Action, Escalation, Role, State, User


@require_safe
def notices(request: PageRequest) -> HttpResponse:
    deadlines.catch_up(request.member.queue_ids)
    return render(request, "desk/holds/_notices.html")


@require_POST
def undo(request: PageRequest, public_id: str) -> HttpResponse:
    return _take_back(request, public_id, holds.undo)


@require_POST
def withdraw_vote(request: PageRequest, public_id: str) -> HttpResponse:
    return _take_back(request, public_id, changes.withdraw_vote)


def _take_back(request: PageRequest, public_id: str, action: Callable[[Escalation, User], None]) -> HttpResponse:
    escalation = get_case_or_404(request, public_id, Role.OPERATOR)
    status = 200
    try:
        action(escalation, request.user)
    except NotOpen as error:
        status = 409
        title = clip(mark(escalation.title), 50)
        if error.escalation.state == State.DECIDED:
            messages.error(request, f"Too late to undo: the decision on “{title}” is final.")
        else:
            messages.error(request, f"There is nothing to undo: the agent has withdrawn “{title}”.")
    if request.htmx:
        return render(request, "desk/holds/_response.html", status=status)
    return redirect("decide", public_id)


@require_POST
def dismiss(request: PageRequest, public_id: str) -> HttpResponse:
    escalation = get_case_or_404(request, public_id, Role.OPERATOR)
    holds.dismiss_notice(escalation, request.user)
    return render(request, "desk/holds/_response.html") if request.htmx else redirect(escalation)


@require_POST
def discard_draft(request: PageRequest, public_id: str) -> HttpResponse:
    escalation = get_case_or_404(request, public_id, Role.OPERATOR)
    if (action := request.POST.get("action", "")) not in Action.values:
        raise BadRequest("The form names no action.")
    holds.discard_draft(escalation, request.user, action)
    return render_case(request, escalation) if request.htmx else redirect(escalation)
