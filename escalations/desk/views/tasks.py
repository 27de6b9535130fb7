"""The list of tasks, one task, and a run's tree."""

from collections import Counter

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from escalations.accounts.middleware import PageRequest
from escalations.desk.forms.tasks import TaskFilters
from escalations.desk.queries import tasks
from escalations.desk.views.attempts import attempts_context
from escalations.intake.queries import recent_ambiguity
from escalations.lib.redaction import redact
from escalations.models import Role

PAGE_SIZE = 50
ESCALATIONS_SHOWN = 20
RUN_SIZE = 500
DEEPEST_INDENT = 8


@require_safe
def task_list(request: PageRequest) -> HttpResponse:
    form = TaskFilters(request.GET, request.member)
    if not form.is_valid():
        return render(request, "desk/tasks/list.html", {"form": form}, status=422)
    cursor = form.cleaned_data.pop("cursor")
    found = tasks.narrow(tasks.visible_tasks(request.member), **form.cleaned_data)
    context = {
        "form": form,
        "page": tasks.newest_tasks(found, cursor, PAGE_SIZE),
        "filtered": any(form.cleaned_data.values()),
        "ambiguity": recent_ambiguity(request.member.queue_ids),
    }
    return render(request, "desk/tasks/list.html", context)


@require_safe
def task_detail(request: PageRequest, pk: int) -> HttpResponse:
    task = get_object_or_404(tasks.visible_tasks(request.member), pk=pk)
    brief = task.briefs.order_by("-number").first()
    escalations = task.escalations.select_related("decision").defer("extra", "decision__result", "decision__handoff")
    latest = list(escalations.order_by("-pk")[: ESCALATIONS_SHOWN + 1])
    context = {
        "task": task,
        "brief": brief and redact(brief.content),
        "revision": brief and brief.number,
        "may_erase": request.member.has(Role.ADMIN, task.queue_id),
        "cost": tasks.cost_of(task),
        "escalations": latest[:ESCALATIONS_SHOWN],
        "has_older_escalations": len(latest) > ESCALATIONS_SHOWN,
    }
    return render(request, "desk/tasks/detail.html", context | attempts_context(task))


@require_safe
def run_tree(request: PageRequest, run_id: str) -> HttpResponse:
    in_run = tasks.narrow(tasks.visible_tasks(request.member), run=run_id)
    found = list(tasks.with_latest_headline(in_run).order_by("pk")[: RUN_SIZE + 1])
    if not found:
        raise Http404
    shown = found[:RUN_SIZE]
    context = {
        "run_id": found[0].run_id,
        "rows": [(task, depth + 1, min(depth, DEEPEST_INDENT)) for task, depth in tasks.as_tree(shown)],
        "states": Counter(task.state for task in shown).most_common(),
        "has_more": len(found) > RUN_SIZE,
    }
    return render(request, "desk/tasks/run.html", context)
