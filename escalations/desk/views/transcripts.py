"""Transcript pages, and the helpers that they share with the attempt pages."""

from itertools import takewhile
from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

from escalations.accounts.middleware import PageRequest
from escalations.desk.conversation import PAGE_SIZE, Conversation
from escalations.desk.conversation.rows import body_text, full_text, is_bookkeeping, result_text, short_line
from escalations.lib.json import codec
from escalations.models import Transcript
from escalations.transcripts import Call, Part
from escalations.viewer.sources import case_of
from escalations.viewer.views import render_text_page


@require_safe
@vary_on_headers("HX-Request", "HX-Target")
def show(request: PageRequest, pk: int) -> HttpResponse:
    conversation = Conversation(_get_transcript(request, pk))
    step = conversation.step(request.GET.get("mark", ""), _requested_position(request, "at") or 1)
    start = 1 if request.GET.get("end") == "start" else _requested_position(request, "start")
    if around := _requested_position(request, "around") or (step and step.position):
        page = conversation.page_around(PAGE_SIZE, around)
    elif start:
        page = conversation.page_from(PAGE_SIZE, start)
    else:
        page = conversation.page(PAGE_SIZE, requested_end(request))
    context = {"transcript": conversation.transcript, "conversation": conversation, "page": page, "step": step}
    if not wants_fragment(request):
        return render(request, "desk/transcripts/transcript.html", context)
    if request.htmx.target == "conversation":
        return render(request, "desk/transcripts/_conversation.html", context)
    return render(request, "desk/transcripts/_rows.html", context | {"direction": "later" if start else "earlier"})


@require_safe
def part_text(request: PageRequest, pk: int, position: int) -> HttpResponse:
    part = _parts_from(_get_transcript(request, pk), position)[0]
    return HttpResponse(full_text(part), content_type="text/plain; charset=utf-8")


@require_safe
def part_lines(request: PageRequest, pk: int, position: int, *, arguments: bool = False) -> HttpResponse:
    """Show a part line by line: a text, a call's result or arguments, or the bookkeeping entries from this one on."""
    transcript = _get_transcript(request, pk)
    parts = _parts_from(transcript, position)
    part = parts[0]
    if is_bookkeeping(part):
        title = "Bookkeeping"
        text = "\n\n".join(map(full_text, takewhile(is_bookkeeping, parts)))
    elif isinstance(part, Call) and part.result and not arguments:
        title = f"{short_line(part.name, 60)}: result"
        text = result_text(part.result)
    else:
        title = f"{short_line(part.name, 60)}: arguments" if isinstance(part, Call) else "Message"
        text = body_text(part)
    return render_text_page(request, text, task=transcript.task, title=title, case=case_of(transcript))


@require_safe
def download(request: PageRequest, pk: int) -> HttpResponse:
    if (content := _get_transcript(request, pk).content) is None:  # Deleted meanwhile.
        raise Http404
    return json_download(content, f"transcript-{pk}")


def _get_transcript(request: PageRequest, pk: int) -> Transcript:
    transcripts = Transcript.objects.select_related("task", "escalation")
    return get_object_or_404(transcripts, pk=pk, task__queue_id__in=request.member.queue_ids)


def _parts_from(transcript: Transcript, position: int) -> list[Part]:
    parts = Conversation(transcript).parts
    if not 1 <= position <= len(parts):
        raise Http404
    return parts[position - 1 :]


def requested_end(request: PageRequest) -> int | None:
    """Return the position at which the page ends, or None if `?end=` is missing or invalid."""
    return _requested_position(request, "end")


def _requested_position(request: PageRequest, name: str) -> int | None:
    value = request.GET.get(name, "")
    return max(1, int(value)) if value.isdecimal() and len(value) < 10 else None


def wants_fragment(request: PageRequest) -> bool:
    return bool(request.htmx) and not request.htmx.history_restore_request


def json_download(document: Any, name: str) -> HttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{name}.json"'}
    return HttpResponse(codec.dumps(document), content_type="application/json", headers=headers)
