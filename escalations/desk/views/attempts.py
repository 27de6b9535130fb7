from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

from escalations.accounts.middleware import PageRequest
from escalations.attachments.queries import for_attempt
from escalations.desk.attempts.details import FULL_PAGE, Details
from escalations.desk.attempts.timeline import build_timeline
from escalations.desk.queries import tasks
from escalations.desk.views.transcripts import json_download, requested_end, wants_fragment
from escalations.lib.redaction import redact
from escalations.models import Attempt, Escalation, Task
from escalations.transcripts.text import clean
from escalations.viewer.gallery import Gallery


@require_safe
@vary_on_headers("HX-Request")
def timeline(request: PageRequest, pk: int) -> HttpResponse:
    task = get_object_or_404(tasks.visible_tasks(request.member), pk=pk)
    end = requested_end(request)
    entries = build_timeline(task, end or task.attempt_count, expand=None if end else task.attempt_count)
    context = {"task": task, "timeline": entries}
    if wants_fragment(request):
        return render(request, "desk/attempts/_entries.html", context)
    return render(request, "desk/attempts/attempts.html", context | {"totals": tasks.attempt_totals(task)})


@require_safe
def show(request: PageRequest, pk: int, number: int) -> HttpResponse:
    attempt = _get_attempt(request, pk, number)
    context = {"task": attempt.task, "attempt": attempt, "details": Details(attempt, FULL_PAGE)}
    context["transcript_id"] = tasks.transcript_ids(attempt.task, [number]).get(number)
    context["gallery"] = Gallery(for_attempt(attempt.task, number))
    return render(request, "desk/attempts/attempt.html", context)


@require_safe
def error_text(request: PageRequest, pk: int, number: int) -> HttpResponse:
    error = _get_attempt(request, pk, number).error or {}
    text = "\n\n".join(error[key] for key in ("message", "traceback") if error.get(key))
    return HttpResponse(clean(text), content_type="text/plain; charset=utf-8")


@require_safe
def download(request: PageRequest, pk: int, number: int) -> HttpResponse:
    attempt = _get_attempt(request, pk, number)
    fields = ("number", "at", "verdict", "error", "operation", "evidence", "confidence", "cost_usd", "extra")
    document = {name: getattr(attempt, name) for name in fields}
    document |= {"result": redact(attempt.result), "brief": redact(attempt.brief.content)}
    return json_download(document, f"attempt-{pk}-{number}")


def attempts_context(task: Task, escalation: Escalation | None = None) -> dict[str, Any]:
    """Build the Attempts section. A closed case includes the next attempt, which shows whether the decision worked."""
    totals = tasks.attempt_totals(task, escalation)
    return {"task": task, "totals": totals, "timeline": build_timeline(task, totals["last"] + 1, expand=totals["last"])}


def _get_attempt(request: PageRequest, pk: int, number: int) -> Attempt:
    attempts = Attempt.objects.filter(task__queue_id__in=request.member.queue_ids).select_related("task", "brief")
    return get_object_or_404(attempts, task__pk=pk, number=number)
