from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

from escalations.queries.transcripts import visible_transcripts
from escalations.web.access import PageRequest
from escalations.web.transcripts.conversation import PAGE_SIZE, Conversation
from escalations.web.transcripts.paging import json_download, requested_end, wants_fragment


@require_safe
@vary_on_headers("HX-Request")
def show(request: PageRequest, pk: int) -> HttpResponse:
    transcript = get_object_or_404(visible_transcripts(request.member), pk=pk)
    conversation = Conversation(transcript.content)
    end = PAGE_SIZE if request.GET.get("end") == "start" else requested_end(request)
    context = {"transcript": transcript, "conversation": conversation, "page": conversation.page(PAGE_SIZE, end)}
    name = "_rows" if wants_fragment(request) else "transcript"
    return render(request, f"transcripts/{name}.html", context)


@require_safe
def whole_part(request: PageRequest, pk: int, position: int) -> HttpResponse:
    conversation = Conversation(get_object_or_404(visible_transcripts(request.member), pk=pk).content)
    if not 1 <= position <= len(conversation.parts):
        raise Http404
    return HttpResponse(conversation.whole(position), content_type="text/plain; charset=utf-8")


@require_safe
def download(request: PageRequest, pk: int) -> HttpResponse:
    return json_download(get_object_or_404(visible_transcripts(request.member), pk=pk).content, f"transcript-{pk}")
