"""A queue's retention, and erasing one task."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods

from escalations.accounts.middleware import PageRequest
from escalations.lib.exceptions import Invalid
from escalations.lib.forms import post_data
from escalations.lib.redaction import redact_id
from escalations.lib.text import storable
from escalations.models import Actor, Role, State, Task
from escalations.models.retention import Retention
from escalations.retention import actions
from escalations.retention.forms import ErasureForm, RetentionForm
from escalations.rules.queries import unexpired_rules


@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: PageRequest, name: str) -> HttpResponse:
    queue = request.member.queue(name, Role.ADMIN)
    days = Retention.objects.filter(queue=queue).values_list("days", flat=True).first()
    form = RetentionForm(post_data(request), initial={"days": days})
    if form.is_valid():
        actions.set_retention(queue, Actor.user(request.user), form.cleaned_data["days"])
        messages.success(request, "Retention saved." if form.cleaned_data["days"] else "Everything is kept.")
        return redirect("queue-retention", queue.name)
    sought = storable(redact_id(request.GET.get("task_id", "").strip()))
    tasks = Task.objects.filter(name=sought, queue=queue).select_related("agent").order_by("agent__name")
    context = {"queue": queue, "form": form, "days": days, "sought": sought, "tasks": tasks if sought else []}
    return render(request, "retention/settings.html", context, status=422 if form.errors else 200)


@require_http_methods(["GET", "HEAD", "POST"])
def erase(request: PageRequest, pk: int) -> HttpResponse:
    task = get_object_or_404(Task.objects.select_related("queue", "agent"), pk=pk)
    request.member.require(Role.ADMIN, task.queue_id)
    form = ErasureForm(post_data(request))
    if form.is_valid():
        try:
            actions.erase_task(task, Actor.user(request.user), form.cleaned_data["reference"])
        except Invalid as invalid:
            form.add_error(None, str(invalid))
        else:
            messages.success(request, "The task’s content is erased.")
            return redirect("task", task.pk)
    context = {
        "queue": task.queue,
        "task": task,
        "form": form,
        "still_open": task.escalations.open().first(),
        "rules": unexpired_rules().filter(source__task=task).select_related("author"),
        "unfetched": task.escalations.filter(state=State.DECIDED, fetched_at=None).exists(),
    }
    return render(request, "retention/erase.html", context, status=422 if form.errors else 200)
