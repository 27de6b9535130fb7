from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from escalations.accounts.middleware import PageRequest
from escalations.lib.text import storable
from escalations.models import Task
from escalations.viewer import sources
from escalations.viewer.lines import LinesForm, LinesPage


@require_safe
def picture(request: PageRequest, address: str) -> HttpResponse:
    found = sources.get_picture_or_404(request.member, address)
    return HttpResponse(found.decode(), content_type=found.content_type)


@require_safe
def text(request: PageRequest, address: str) -> HttpResponse:
    task, found = sources.get_text_or_404(request.member, address)
    return render_text_page(request, found, task=task, title="Full text")


def render_text_page(
    request: PageRequest, text: str, *, task: Task, title: str, download_url: str = ""
) -> HttpResponse:
    """Show a text line by line, opened at its first failure. With `?plain`, return it as plain text."""
    if "plain" in request.GET:
        return HttpResponse(storable(text), content_type="text/plain; charset=utf-8")
    form = LinesForm(request.GET)
    is_valid = form.is_valid()
    values = form.cleaned_data
    page = LinesPage(text, query=values.get("q", ""), line=values.get("line"), start=values.get("start"))
    context = {"task": task, "title": title, "download_url": download_url, "form": form, "page": page}
    context["case"] = task.escalations.only("public_id", "task_id").order_by("-pk").first()
    return render(request, "viewer/text.html", context, status=200 if is_valid else 422)
