from typing import Any

from django.contrib import messages
from django.forms import model_to_dict
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from escalations.accounts.middleware import PageRequest
from escalations.accounts.queries import get_operators
from escalations.lib.forms import errors_on, post_data
from escalations.models import Actor, Role, Severity
from escalations.models.oncall import Policy
from escalations.oncall.actions.policies import StepPlan, delete_policy, save_policy
from escalations.oncall.forms.fields import with_another_row
from escalations.oncall.forms.policies import MAX_STEPS, PolicyForm, StepFormSet
from escalations.oncall.queries.recipients import Recipients

DEFAULT_WAIT_MINUTES = 10


@require_safe
def queue_policies(request: PageRequest, queue_name: str) -> HttpResponse:
    queue = request.member.queue(queue_name, Role.ADMIN)
    recipients = Recipients(queue)
    context = {
        "queue": queue,
        "policies": [(policy, recipients.warnings(policy)) for policy in recipients.policies],
        "uncovered": [
            level.label for level in Severity if level >= Severity.NORMAL and not recipients.policy_for(level)
        ],
        "operators": list(get_operators(queue.pk)),
        "has_channels": bool(recipients.channels),
    }
    return render(request, "oncall/policies.html", context)


def edit(request: PageRequest, queue_name: str, pk: int | None = None) -> HttpResponse:
    queue = request.member.queue(queue_name, Role.ADMIN)
    if pk:
        policy = get_object_or_404(queue.policies, pk=pk)
    else:
        policy = Policy(queue=queue, severity=Severity.NORMAL, repeats=2)
    data = post_data(request)
    if adding := "add_row" in request.POST:
        data = with_another_row(request.POST, MAX_STEPS)
    form = PolicyForm(data, instance=policy)
    initial = None
    if pk and not data:
        initial = [model_to_dict(step) for step in policy.steps.prefetch_related("people", "schedules", "channels")]
    named = list(policy.steps.exclude(people=None).values_list("people", flat=True)) if pk else []
    steps = StepFormSet(data, initial=initial, form_kwargs={"queue": queue, "named": named})
    if not adding and form.is_valid() and steps.is_valid():
        with errors_on(form):
            save_policy(policy, _step_plans(steps.cleaned_data), Actor.user(request.user))
            messages.success(request, "The policy is saved.")
            return redirect("queue-policies", queue.name)
    is_refused = data is not None and not adding
    context = {"queue": queue, "policy": policy, "form": form, "steps": steps, "is_refused": is_refused}
    return render(request, "oncall/policy_form.html", context, status=422 if is_refused else 200)


@require_POST
def delete(request: PageRequest, queue_name: str, pk: int) -> HttpResponse:
    queue = request.member.queue(queue_name, Role.ADMIN)
    delete_policy(get_object_or_404(queue.policies, pk=pk), Actor.user(request.user))
    messages.success(request, "The policy is deleted.")
    return redirect("queue-policies", queue.name)


def _step_plans(rows: list[dict[str, Any]]) -> list[StepPlan]:
    """A step with nothing ticked is left out."""
    return [
        StepPlan(row["people"], row["schedules"], row["channels"], row["wait_minutes"] or DEFAULT_WAIT_MINUTES)
        for row in rows
        if row and (row["people"] or row["schedules"] or row["channels"])
    ]
