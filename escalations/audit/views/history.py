"""Searching every escalation, and exporting what is found."""

from itertools import chain
from typing import Any, get_args

from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from escalations import clock
from escalations.accounts.middleware import PageRequest
from escalations.audit import export as audit_export
from escalations.audit.export import FORMATS, start_export
from escalations.audit.forms import PERIOD, Control, queue_control, worded
from escalations.cases import filters, listing
from escalations.cases.actions import deadlines
from escalations.lib.exceptions import Invalid
from escalations.lib.text import storable
from escalations.models import Action, Kind, Outcome, Severity, State, Via
from escalations.search import highlights
from escalations.triage.types import ErrorClass

_PAGE_SIZE = 30
_MAIN = [
    Control("state", "State", worded(State.values)),
    Control("kind", "Kind", worded(Kind.values)),
    Control("action", "Decision", worded(Action.values)),
    Control("decided_by", "Decided by"),
    *PERIOD,
]
_MORE = [
    Control("agent", "Agent"),
    Control("task_id", "Task id"),
    Control("severity", "Severity", worded(map(str, Severity.labels))),
    Control("reason", "Reason"),
    Control("error_class", "Error class", worded(get_args(ErrorClass))),
    Control("decided_by_type", "Type of decider", worded(filters.DECIDERS)),
    Control("via", "Decided through", {via.value: via.label.replace("the", "The").replace("a ", "A ") for via in Via}),
    Control("outcome", "Outcome", {outcome.value: outcome.label.capitalize() for outcome in Outcome}),
    Control("claimed", "Ever claimed", {"true": "Yes", "false": "No"}),
    Control("without_person", "Closed without a person", {"true": "Yes", "false": "No"}),
    Control("incident", "Incident"),
    Control("fingerprint", "Fingerprint"),
]


@require_safe
def show(request: PageRequest) -> HttpResponse:
    try:
        wanted = filters.Filters.read(request.GET.dict())
        deadlines.enforce_all()
        page = listing.page(request.member, wanted, request.GET.get("cursor"), _PAGE_SIZE)
    except Invalid as invalid:
        return _render(request, faults=invalid.errors)
    results = highlights.results(page.items, wanted.q or "")
    return _render(request, results=results, next_cursor=page.next_cursor, is_filtered=wanted != filters.Filters())


@require_POST
def export(request: PageRequest) -> HttpResponseBase:
    """The filters are in the address, as on the history page."""
    format = request.POST.get("format", "")
    try:
        if format not in FORMATS:
            raise Invalid.at("/format", "`format` must be csv or jsonl.")
        escalations = start_export(request.member, filters.Filters.read(request.GET.dict()), format)
    except Invalid as invalid:
        return _render(request, faults=invalid.errors)
    mark = "\ufeff" if format == "csv" else ""  # Without it, Excel doesn't read the file as UTF-8.
    return StreamingHttpResponse(
        chain([mark + audit_export.header(format)], audit_export.lines(escalations, format, request)),
        content_type=FORMATS[format],
        headers={"Content-Disposition": f'attachment; filename="escalations-{clock.now():%Y-%m-%d}.{format}"'},
    )


def _render(request: PageRequest, **context: Any) -> HttpResponse:
    values = request.GET
    context["q"] = storable(values.get("q", ""))
    context["main"] = [control.filled(values) for control in [*queue_control(request.member, values), *_MAIN]]
    context["more"] = [control.filled(values) for control in _MORE]
    context["more_in_use"] = sum(bool(values.get(control.name)) for control in _MORE)
    return render(request, "audit/history.html", context, status=422 if "faults" in context else 200)
