from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods, require_POST

from escalations.accounts.middleware import PageRequest
from escalations.approvals.actions import changes, tools
from escalations.approvals.forms import ApproversForm, ToolApproversForm
from escalations.approvals.queries import get_standing
from escalations.approvals.tools import get_tool_approvers
from escalations.cases.actions.closing import Held, NotOpen
from escalations.cases.queries import get_case_or_404
from escalations.lib.forms import errors_on, post_data, render_form
from escalations.models import Actor, Role, User


@require_http_methods(["GET", "HEAD", "POST"])
def tool_approvers(request: PageRequest, name: str) -> HttpResponse:
    queue = request.member.queue(name, Role.ADMIN)
    settings = get_tool_approvers(queue)
    edited = next((each for each in settings if each.tool == request.GET.get("tool")), None)
    initial = {"tool": edited.tool, "approvers": edited.approver_ids, "required": edited.required} if edited else None
    form = ToolApproversForm(queue, post_data(request), initial)
    if form.is_valid():
        with errors_on(form):
            values = form.cleaned_data
            actor = Actor.user(request.user)
            tools.set_tool_approvers(queue, values["tool"], list(values["approvers"]), values["required"], actor)
            messages.success(request, "Saved. It applies to approvals that are filed from now on.")
            return redirect("queue-approvers", name)
    users = User.objects.in_bulk({pk for each in settings for pk in each.approver_ids or ()})
    operators = set(form.operators)
    rows = []
    for each in settings:
        named = [users[pk] for pk in each.approver_ids or ()]
        eligible = operators.intersection(named) if named else operators
        rows.append({"setting": each, "named": named, "can_be_met": len(eligible) >= each.required})
    context = {"queue": queue, "rows": rows, "operators": operators, "edited": edited}
    return render_form(request, "approvals/tools.html", form, **context)


@require_POST
def remove_tool_approvers(request: PageRequest, name: str) -> HttpResponse:
    queue = request.member.queue(name, Role.ADMIN)
    tools.remove_tool_approvers(queue, request.POST.get("tool", ""), Actor.user(request.user))
    messages.success(request, "Removed. Approvals that are already open keep their approvers.")
    return redirect("queue-approvers", name)


@require_http_methods(["GET", "HEAD", "POST"])
def name_approvers(request: PageRequest, public_id: str) -> HttpResponse:
    escalation = get_case_or_404(request, public_id, Role.ADMIN)
    standing = get_standing(escalation)
    if not escalation.is_open or standing is None or standing.can_be_met:
        messages.warning(request, "Approvers can be named only for an open approval that can’t be met.")
        return redirect(escalation)
    initial = {"approvers": standing.eligible, "required": standing.required}
    form = ApproversForm(escalation.queue, post_data(request), initial)
    if form.is_valid():
        with errors_on(form):
            values = form.cleaned_data
            try:
                changes.name_approvers(escalation, list(values["approvers"]), values["required"], request.user)
            except (NotOpen, Held) as error:
                messages.error(request, str(error))
            return redirect(escalation)
    context = {"escalation": escalation, "standing": standing, "operator_count": len(form.operators)}
    return render_form(request, "approvals/name.html", form, **context)
