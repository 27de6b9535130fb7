"""The History page, which searches all escalations, and its export."""

from itertools import chain
from typing import Any

from django.contrib import messages
from django.forms import BooleanField
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from escalations import clock
from escalations.accounts.middleware import PageRequest
from escalations.audit.export import FORMATS, catch_up_index, full_lines, header, lines, start_export
from escalations.audit.forms import controls
from escalations.cases import listing
from escalations.cases.actions import deadlines
from escalations.cases.call_edits import prefetch_calls
from escalations.cases.filters import FilterForm
from escalations.lib.exceptions import InputError, Invalid
from escalations.search import highlights
from escalations.search.actions import NOT_ALL_INDEXED, index_recent

_PAGE_SIZE = 30
_MAIN_FILTERS = ("state", "kind", "decision", "decided_by", "since", "until")


@require_safe
def show(request: PageRequest) -> HttpResponse:
    form = FilterForm(request.GET)
    try:
        filters = form.parse()
        listing.catch_up(request.member, filters)
        is_indexed = "q" not in filters or index_recent()
        page = listing.page(request.member, filters, request.GET.get("cursor"), _PAGE_SIZE)
    except Invalid as invalid:
        return _render(request, form, errors=invalid.errors)
    except deadlines.Backlog as backlog:
        return _try_later(request, form, backlog)
    if not is_indexed:
        messages.warning(request, NOT_ALL_INDEXED)
    prefetch_calls(page.items)
    results = highlights.results(page.items, filters.get("q", ""))
    return _render(request, form, results=results, next_cursor=page.next_cursor, is_filtered=bool(filters))


@require_POST
def export(request: PageRequest) -> HttpResponseBase:
    """The filters are in the query string, as on the History page, and so is `full`."""
    form = FilterForm(request.GET)
    format = request.POST.get("format", "")
    full = BooleanField().to_python(request.GET.get("full"))
    try:
        if format not in FORMATS:
            raise Invalid.at("/format", "`format` must be csv or jsonl.")
        filters = form.parse()
        escalations = start_export(request.member, filters, format, full=full)
    except Invalid as invalid:
        return _render(request, form, errors=invalid.errors)
    except deadlines.Backlog as backlog:
        return _try_later(request, form, backlog)
    bom = "\ufeff" if format == "csv" else ""  # Without it, Excel doesn't read the file as UTF-8.
    body = chain.from_iterable(full_lines(escalations, request)) if full else lines(escalations, format, request)
    return StreamingHttpResponse(
        chain([bom + header(format)], catch_up_index(filters), body),
        content_type=FORMATS[format],
        headers={"Content-Disposition": f'attachment; filename="escalations-{clock.now():%Y-%m-%d}.{format}"'},
    )


def _try_later(request: PageRequest, form: FilterForm, backlog: deadlines.Backlog) -> HttpResponse:
    response = _render(request, form, errors=[InputError("", str(backlog))])
    response.status_code = 503
    response["Retry-After"] = backlog.retry_after
    return response


def _render(request: PageRequest, form: FilterForm, **context: Any) -> HttpResponse:
    more = [field for field in form if field.name not in ("q", "queue", *_MAIN_FILTERS)]
    if not form.data["action"]:  # `decision` does its job on this page, but links can still set it.
        more.remove(form["action"])
    context |= {
        "q": form.data["q"],
        "main": controls(form, request.member, *_MAIN_FILTERS),
        "more": more,
        "more_in_use": sum(bool(field.data) for field in more),
    }
    return render(request, "audit/history.html", context, status=422 if "errors" in context else 200)
