"""Claiming, assigning, snoozing, commenting and changing the severity."""

from collections.abc import Callable

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from escalations.accounts.middleware import PageRequest
from escalations.cases.actions import claims
from escalations.cases.actions.closing import NotOpen
from escalations.cases.queries import get_case_or_404
from escalations.desk import actions
from escalations.desk.forms.case import SNOOZES, CommentForm
from escalations.desk.views.case import case_context
from escalations.desk.views.case_list import frame_context
from escalations.lib.exceptions import Invalid
from escalations.models import Escalation, Role, Severity

_CHANGED_EVENT = "agency:changed"


def _case_action(change: Callable[[PageRequest, Escalation], None]) -> Callable[[PageRequest, str], HttpResponse]:
    """Turn a change to a case into a view. With htmx the page refreshes its live parts; without, it reloads."""

    @require_POST
    def view(request: PageRequest, public_id: str) -> HttpResponse:
        escalation = get_case_or_404(request, public_id, Role.OPERATOR)
        status = 200
        try:
            change(request, escalation)
        except (Invalid, NotOpen) as error:
            messages.error(request, str(error))
            status = 409 if isinstance(error, NotOpen) else 422
        if not request.htmx:
            return redirect(escalation)
        return trigger_client_event(render(request, "components/toasts_oob.html", status=status), _CHANGED_EVENT)

    return view


@_case_action
def claim(request: PageRequest, escalation: Escalation) -> None:
    for notice in actions.claim(escalation, request.user, request.POST.get("holder")):
        messages.success(request, notice)


@_case_action
def release(request: PageRequest, escalation: Escalation) -> None:
    claims.release(escalation, request.user)


@_case_action
def assign(request: PageRequest, escalation: Escalation) -> None:
    _warn(request, actions.assign(escalation, request.POST.get("to", ""), request.user))


@_case_action
def snooze(request: PageRequest, escalation: Escalation) -> None:
    minutes = next((length for length in SNOOZES if str(length) == request.POST.get("minutes")), None)
    if minutes is None:
        raise Invalid.at("/minutes", f"Snooze for one of: {', '.join(SNOOZES.values())}.")
    _warn(request, actions.snooze(escalation, minutes, request.user))


@_case_action
def unsnooze(request: PageRequest, escalation: Escalation) -> None:
    claims.unsnooze(escalation, request.user)


@_case_action
def change_severity(request: PageRequest, escalation: Escalation) -> None:
    name = request.POST.get("severity", "")
    if name not in Severity.labels:
        raise Invalid.at("/severity", "A severity is low, normal, high or critical.")
    claims.change_severity(escalation, Severity[name.upper()], request.user)


@require_POST
def comment(request: PageRequest, public_id: str) -> HttpResponse:
    escalation = get_case_or_404(request, public_id, Role.OPERATOR)
    form = CommentForm(request.POST)
    status = 200 if form.is_valid() else 422
    if form.is_valid():
        _warn(request, actions.comment(escalation, form.cleaned_data["text"], request.user))
        if not request.htmx:
            return redirect(f"{escalation.get_absolute_url()}#history")
        form = CommentForm()
    context = {"escalation": escalation, "comment_form": form}
    if request.htmx:
        return trigger_client_event(render(request, "desk/_commented.html", context, status=status), _CHANGED_EVENT)
    page = frame_context(request) | case_context(request.member, escalation) | context
    return render(request, "desk/desk.html", page, status=status)


def _warn(request: PageRequest, warnings: list[str]) -> None:
    for warning in warnings:
        messages.warning(request, warning)
