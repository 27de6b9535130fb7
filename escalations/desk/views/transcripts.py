"""Transcript pages, and the helpers that they share with the attempt pages."""

from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

from escalations.accounts.middleware import PageRequest
from escalations.desk.conversation import PAGE_SIZE, Conversation
from escalations.lib.json import codec
from escalations.models import Transcript


@require_safe
@vary_on_headers("HX-Request")
def show(request: PageRequest, pk: int) -> HttpResponse:
    transcript = _get_transcript(request, pk)
    conversation = Conversation(transcript.content)
    end = PAGE_SIZE if request.GET.get("end") == "start" else requested_end(request)
    context = {"transcript": transcript, "conversation": conversation, "page": conversation.page(PAGE_SIZE, end)}
    name = "_rows" if wants_fragment(request) else "transcript"
    return render(request, f"desk/transcripts/{name}.html", context)


@require_safe
def part_text(request: PageRequest, pk: int, position: int) -> HttpResponse:
    conversation = Conversation(_get_transcript(request, pk).content)
    if not 1 <= position <= len(conversation.parts):
        raise Http404
    return HttpResponse(conversation.full_text(position), content_type="text/plain; charset=utf-8")


@require_safe
def download(request: PageRequest, pk: int) -> HttpResponse:
    return json_download(_get_transcript(request, pk).content, f"transcript-{pk}")


def _get_transcript(request: PageRequest, pk: int) -> Transcript:
    transcripts = Transcript.objects.select_related("task", "escalation")
    return get_object_or_404(transcripts, pk=pk, task__queue_id__in=request.member.queue_ids)


def requested_end(request: PageRequest) -> int | None:
    """Return the position at which the page ends, or None if `?end=` is missing or invalid."""
    end = request.GET.get("end", "")
    return max(1, int(end)) if end.isdecimal() and len(end) < 10 else None


def wants_fragment(request: PageRequest) -> bool:
    return bool(request.htmx) and not request.htmx.history_restore_request


def json_download(document: Any, name: str) -> HttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{name}.json"'}
    return HttpResponse(codec.dumps(document), content_type="application/json", headers=headers)
