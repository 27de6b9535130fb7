from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from escalations.accounts.middleware import PageRequest
from escalations.attachments.queries import get_attachment_or_404
from escalations.lib.text import storable
from escalations.models import Escalation, Task
from escalations.models.attachments import Blob
from escalations.rendering.diffs import is_diff, render_diff
from escalations.viewer import sources
from escalations.viewer.lines import LinesForm, LinesPage

_MAX_DIFF_HTML = 1_000_000


@require_safe
def picture(request: PageRequest, address: str) -> HttpResponse:
    found = sources.get_picture_or_404(request.member, address)
    return HttpResponse(found.decode(), content_type=found.content_type)


@require_safe
def text(request: PageRequest, address: str) -> HttpResponse:
    source, found = sources.get_text_or_404(request.member, address)
    return render_text_page(
        request, found, task=sources.task_of(source), case=sources.case_of(source), title="Full text"
    )


@require_safe
def attachment(request: PageRequest, pk: int) -> HttpResponse:
    found = get_attachment_or_404(request.member, pk)
    if found.blob.kind != Blob.Kind.TEXT:
        return redirect(found.download_url)
    return render_text_page(
        request,
        found.blob.text,
        task=found.task,
        case=sources.case_of(found),
        title=found.name,
        download_url=found.download_url,
    )


def render_text_page(
    request: PageRequest, text: str, *, task: Task, title: str, case: Escalation | None, download_url: str = ""
) -> HttpResponse:
    """Show a diff by file, and any other text line by line from its first failure. `?plain` gives plain text."""
    if "plain" in request.GET:
        return HttpResponse(storable(text), content_type="text/plain; charset=utf-8")
    context: dict[str, Any] = {"task": task, "title": title, "download_url": download_url}
    context["case"] = case or task.escalations.order_by("pk").last()
    if not request.GET and is_diff(text):
        return render(request, "viewer/diff.html", context | {"diff": render_diff(text, "?start=1", _MAX_DIFF_HTML)})
    form = LinesForm(request.GET)
    status = 200 if form.is_valid() else 422
    values = form.cleaned_data
    page = LinesPage(text, query=values.get("q", ""), line=values.get("line"), start=values.get("start"))
    return render(request, "viewer/lines.html", context | {"form": form, "page": page}, status=status)
