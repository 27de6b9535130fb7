"""The desk's two pages, and what each asks for to stay up to date."""

from typing import Any
from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from escalations.accounts.middleware import PageRequest
from escalations.cases.actions import deadlines
from escalations.desk import throttle
from escalations.desk.forms.case import FilterForm
from escalations.desk.queries.case_list import CaseList, Narrowing, View, agents_of, changed_since, latest_event_id
from escalations.desk.queries.rows import page_of
from escalations.lib.exceptions import Invalid
from escalations.models import Role

_TABS = (View.OPEN, View.MINE, View.UNCLAIMED, View.DECIDED)


@require_safe
def case_list(request: PageRequest) -> HttpResponse:
    return render(request, "desk/desk.html", list_context(request))


@require_safe
def case_list_live(request: PageRequest) -> HttpResponse:
    """204 while nothing has happened since the event that the page last saw."""
    seen = query_number(request, "seen")
    if seen is None:
        return _list(request)
    latest = latest_event_id()
    if not changed_since(request.member, seen):
        return HttpResponse(status=204, headers={"Agency-Seen": latest})
    if throttle.refreshes.is_spent:
        return HttpResponse(status=204, headers={"Agency-Seen": seen})  # It gets the news at a later look.
    with throttle.refreshes.spending():
        return _list(request)


def _list(request: PageRequest) -> HttpResponse:
    return render(request, "desk/_list.html", list_context(request))


def query_number(request: PageRequest, name: str) -> int | None:
    text = request.GET.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 18 else None


def frame_context(request: PageRequest) -> dict[str, Any]:
    """All but the rows and their counts. A filter that can't be read is left out, and the page says so."""
    form, agents = FilterForm(request.GET, auto_id="filter_%s"), agents_of(request.member)
    form.offer("queue", [queue.name for queue in request.member.queues])
    form.offer("agent", list(agents.values()))
    faults = [f"{form[name].label} was ignored. {errors[0]}" for name, errors in form.errors.items()]
    filters = {name: value for name, value in form.cleaned_data.items() if value}
    view = View(filters.pop("view", View.OPEN))
    return {
        "on_desk": True,
        "agents": agents,
        "filter_form": form,
        "filters": filters,
        "faults": faults,
        "view": view,
        "tabs": [_link(each, filters) for each in _TABS],
        "query": _query(view, filters, request.GET.get("cursor", "")),
        "unfiltered_query": _query(view, {}),
    }


def list_context(request: PageRequest) -> dict[str, Any]:
    deadlines.enforce_all()
    seen = latest_event_id()  # Read first: a change that slips in later is then fetched again, not missed.
    frame = frame_context(request)
    desk, view, filters = CaseList(request.member, frame["agents"]), frame["view"], frame["filters"]
    cursor = request.GET.get("cursor", "")
    try:
        rows = page_of(desk, view, Narrowing(**filters), cursor)
    except Invalid as refusal:
        frame["faults"].append(str(refusal) if not cursor else "That page doesn’t exist, so this is the first.")
        rows, cursor = page_of(desk, view, Narrowing(**(filters if cursor else {}))), ""
    counts = desk.counts()
    others = [each for each in View if each not in _TABS and (counts[each] or each == view)]
    return frame | {
        "is_listed": True,
        "seen": seen,
        "tabs": [_link(each, filters, counts.get(each)) for each in _TABS],
        "other_views": [_link(each, filters, counts[each]) for each in others],
        "open_count": counts[View.OPEN],
        "rows": rows.items,
        "operated_queues": request.member.queue_ids_as(Role.OPERATOR),
        "query": _query(view, filters, cursor),
        "first_query": _query(view, filters) if cursor else None,
        "next_query": _query(view, filters, rows.next_cursor) if rows.next_cursor else None,
    }


def _link(view: View, filters: dict[str, str], count: int | None = None) -> dict[str, Any]:
    return {"view": view, "count": count, "query": _query(view, filters)}


def _query(view: View, filters: dict[str, str], cursor: str = "") -> str:
    parameters = {"view": "" if view == View.OPEN else view.value, **filters, "cursor": cursor}
    query = urlencode({name: value for name, value in parameters.items() if value})
    return f"?{query}" if query else ""
