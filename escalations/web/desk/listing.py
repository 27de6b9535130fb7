"""The left half of the desk: the view and the filters in the URL, and the rows that they give."""

from typing import Any
from urllib.parse import urlencode

from escalations.actions import deadlines
from escalations.models import Role
from escalations.queries import desk_rows
from escalations.queries.desk import Desk, Narrowing, View, latest_event_id
from escalations.refusals import Invalid
from escalations.web.access import PageRequest
from escalations.web.desk.forms import FilterForm

_TABS = (View.OPEN, View.MINE, View.UNCLAIMED, View.DECIDED)


def list_context(request: PageRequest) -> dict[str, Any]:
    """A filter that can't be read is left out, and the page says so."""
    deadlines.settle_all()
    seen = latest_event_id()  # Read first: a change that slips in later is then fetched again, not missed.
    desk, form = Desk(request.member), FilterForm(request.GET, auto_id="filter_%s")
    form.offer("queue", [queue.name for queue in request.member.queues])
    form.offer("agent", list(desk.agents.values()))
    faults = [f"{form[name].label} was ignored. {errors[0]}" for name, errors in form.errors.items()]
    filters = {name: value for name, value in form.cleaned_data.items() if value}
    view, cursor = View(filters.pop("view", View.OPEN)), request.GET.get("cursor", "")
    try:
        rows = desk_rows.page_of(desk, view, Narrowing(**filters), cursor)
    except Invalid as refusal:
        faults.append(str(refusal) if not cursor else "That page doesn’t exist, so this is the first.")
        rows, cursor = desk_rows.page_of(desk, view, Narrowing(**(filters if cursor else {}))), ""
    counts = desk.counts()
    links = {each: {"view": each, "count": counts.get(each), "query": _query(each, filters)} for each in View}
    return {
        "on_desk": True,
        "seen": seen,
        "filter_form": form,
        "filters": filters,
        "filter_count": len(filters.keys() - {"q"}),
        "faults": faults,
        "view": view,
        "tabs": [links[each] for each in _TABS],
        "other_views": [link for each, link in links.items() if each not in _TABS and (counts[each] or each == view)],
        "open_count": counts[View.OPEN],
        "rows": rows.items,
        "has_agents": bool(desk.agents),
        "operated_queues": request.member.queue_ids_as(Role.OPERATOR),
        "query": _query(view, filters, cursor),
        "unfiltered_query": _query(view, {}),
        "first_query": _query(view, filters) if cursor else None,
        "next_query": _query(view, filters, rows.next_cursor) if rows.next_cursor else None,
    }


def _query(view: View, filters: dict[str, str], cursor: str = "") -> str:
    parameters = {"view": "" if view == View.OPEN else view.value, **filters, "cursor": cursor}
    query = urlencode({name: value for name, value in parameters.items() if value})
    return f"?{query}" if query else ""
