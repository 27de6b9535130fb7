from django.http import HttpResponse
from django.views.decorators.http import require_safe

from escalations.accounts.middleware import PageRequest
from escalations.viewer import sources


@require_safe
def picture(request: PageRequest, address: str) -> HttpResponse:
    found = sources.get_picture_or_404(request.member, address)
    return HttpResponse(found.decode(), content_type=found.content_type)


@require_safe
def text(request: PageRequest, address: str) -> HttpResponse:
    _, found = sources.get_text_or_404(request.member, address)
    return HttpResponse(found.encode(errors="replace"), content_type="text/plain; charset=utf-8")
