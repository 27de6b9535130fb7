"""What the pages of transcripts and of attempts share."""

from typing import Any

from django.http import HttpResponse

from escalations.documents import codec
from escalations.web.access import PageRequest


def requested_end(request: PageRequest) -> int | None:
    """The position at which the page is to end. Without a readable one, it ends at the end."""
    end = request.GET.get("end", "")
    return max(1, int(end)) if end.isdecimal() and len(end) < 10 else None


def wants_fragment(request: PageRequest) -> bool:
    return bool(request.htmx) and not request.htmx.history_restore_request


def json_download(document: Any, name: str) -> HttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{name}.json"'}
    return HttpResponse(codec.dumps(document), content_type="application/json", headers=headers)
