from django.db.models import QuerySet
from django.http import Http404

from escalations.queries import cursors
from escalations.refusals import Invalid
from escalations.web.access import PageRequest

PAGE_SIZE = 50


def page_of(request: PageRequest, rows: QuerySet[cursors.Row], by: str = "created_at") -> cursors.Page[cursors.Row]:
    try:
        return cursors.newest_first(rows, request.GET.get("cursor"), PAGE_SIZE, by)
    except Invalid:
        raise Http404 from None
