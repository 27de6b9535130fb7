"""Paging by position rather than by offset: rows that arrive meanwhile, or share a time, each show once."""

import base64
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

from django.db.models import Model, Q, QuerySet
from django.http import Http404, HttpRequest

from escalations.lib.exceptions import Invalid
from escalations.lib.json.fields import parse_time

Row = TypeVar("Row", bound=Model)

PAGE_SIZE = 50


@dataclass(frozen=True, slots=True)
class Page(Generic[Row]):
    items: list[Row]
    next_cursor: str | None


def paginate(rows: QuerySet[Row], cursor: str | None, limit: int, by: str = "created_at") -> Page[Row]:
    """`by` names a time column that is never null."""
    if cursor:
        moment, pk = decode_cursor(cursor)
        # The first condition alone lets the index start at the right place.
        rows = rows.filter(Q(**{f"{by}__lte": moment}), Q(**{f"{by}__lt": moment}) | Q(pk__lt=pk))
    items = list(rows.order_by(f"-{by}", "-pk")[: limit + 1])
    if len(items) <= limit:
        return Page(items, None)
    last = items[limit - 1]
    position = f"{getattr(last, by).isoformat()} {last.pk}"
    return Page(items[:limit], base64.urlsafe_b64encode(position.encode()).decode().rstrip("="))


def decode_cursor(cursor: str) -> tuple[datetime, int]:
    try:
        spelled, pk = base64.urlsafe_b64decode(cursor + "==").decode().split(" ")
        if (moment := parse_time(spelled)) and 0 <= int(pk) < 2**63:
            return moment, int(pk)
    except ValueError:
        pass
    raise Invalid.at("/cursor", "`cursor` must be a `next_cursor` from an earlier answer.")


def page_or_404(request: HttpRequest, rows: QuerySet[Row], by: str = "created_at") -> Page[Row]:
    try:
        return paginate(rows, request.GET.get("cursor"), PAGE_SIZE, by)
    except Invalid:
        raise Http404 from None
