"""The list of tasks, one task, and a run's tree."""

from collections import Counter

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from escalations.accounts.middleware import PageRequest
from escalations.attachments.queries import for_task
from escalations.cases.call_edits import prefetch_calls
from escalations.desk.forms.tasks import TaskFilterForm
from escalations.desk.queries import tasks
from escalations.desk.views.attempts import attempts_context
from escalations.intake.queries import recent_ambiguity
from escalations.lib.redaction import redact
from escalations.models import Role
from escalations.viewer.gallery import Gallery

PAGE_SIZE = 50
MAX_ESCALATIONS = 20
MAX_RUN_TASKS = 500
MAX_INDENT = 8


@require_safe
def task_list(request: PageRequest) -> HttpResponse:
    form = TaskFilterForm(request.GET, request.member)
    if not form.is_valid():
        return render(request, "desk/tasks/list.html", {"form": form}, status=422)
    cursor = form.cleaned_data.pop("cursor")
    matches = form.filter(tasks.visible_tasks(request.member))
    context = {
        "form": form,
        "page": tasks.newest_tasks(matches, cursor, PAGE_SIZE),
        "filtered": any(form.cleaned_data.values()),
        "ambiguity": recent_ambiguity(request.member.queue_ids),
    }
    return render(request, "desk/tasks/list.html", context)


@require_safe
def task_detail(request: PageRequest, pk: int) -> HttpResponse:
    task = get_object_or_404(tasks.with_routing(tasks.visible_tasks(request.member)), pk=pk)
    revision = task.briefs.order_by("-number").first()
    escalations = task.escalations.select_related("decision").defer("extra", "decision__result", "decision__handoff")
    latest = list(escalations.order_by("-pk")[: MAX_ESCALATIONS + 1])
    prefetch_calls(latest)
    context = {
        "brief": revision and redact(revision.content),
        "revision": revision,
        "gallery": Gallery(for_task(task)),
        "may_erase": request.member.has(Role.ADMIN, task.queue_id),
        "escalations": latest[:MAX_ESCALATIONS],
        "has_older_escalations": len(latest) > MAX_ESCALATIONS,
    }
    return render(request, "desk/tasks/detail.html", context | attempts_context(task))


@require_safe
def run_tree(request: PageRequest, run_id: str) -> HttpResponse:
    run = tasks.in_run(tasks.visible_tasks(request.member), run_id)
    matches = list(tasks.with_routing(tasks.with_latest_headline(run)).order_by("pk")[: MAX_RUN_TASKS + 1])
    if not matches:
        raise Http404
    listed = matches[:MAX_RUN_TASKS]
    context = {
        "run_id": matches[0].run_id,
        "rows": [(task, depth + 1, min(depth, MAX_INDENT)) for task, depth in tasks.as_tree(listed)],
        "states": Counter(task.state for task in listed).most_common(),
        "has_more": len(matches) > MAX_RUN_TASKS,
    }
    return render(request, "desk/tasks/run.html", context)
