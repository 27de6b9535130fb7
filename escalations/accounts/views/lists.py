"""Search and pagination by name, for the lists of agents, members and tokens."""

import re
from urllib.parse import urlencode

from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse

from escalations.accounts.names import MAX_LENGTH
from escalations.lib.pagination import PAGE_SIZE, Page, Row


def search_text(request: HttpRequest) -> str:
    return request.GET.get("q", "").strip()[:MAX_LENGTH]


def search(request: HttpRequest, rows: QuerySet[Row], column: str) -> QuerySet[Row]:
    text = search_text(request)
    # On SQLite, `icontains` ignores the case of ASCII letters only.
    return rows.filter(**{f"{column}__iregex": re.escape(text)}) if text else rows


def page_by_name(request: HttpRequest, rows: QuerySet[Row], column: str) -> Page[Row]:
    """Search and paginate by a unique column. The cursor is the first name on its page."""
    rows = search(request, rows, column).filter(**{f"{column}__gte": request.GET.get("cursor", "")})
    items = list(rows.order_by(column)[: PAGE_SIZE + 1])
    return Page(items[:PAGE_SIZE], getattr(items[-1], column) if len(items) > PAGE_SIZE else None)


def list_url(request: HttpRequest, route: str, *args: object, row: str = "") -> str:
    """A list's URL with this request's search and cursor, so that an action returns to where it began."""
    query = urlencode({name: value for name in ("q", "cursor") if (value := request.GET.get(name))})
    return reverse(route, args=args) + (f"?{query}" if query else "") + (f"#{row}" if row else "")
