from datetime import date, timedelta
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from escalations import clock
from escalations.accounts.middleware import PageRequest
from escalations.audit.forms import controls
from escalations.cases.filters import FilterForm
from escalations.insights import queries
from escalations.insights.plots import Plots
from escalations.lib.exceptions import Invalid

_PRESETS = {1: "Today", 7: "7 days", 30: "30 days", 90: "90 days", 365: "A year"}
_DEFAULT_DAYS = 30


@require_safe
def show(request: PageRequest) -> HttpResponse:
    member = request.member
    values = request.GET.dict()
    queue = values.get("queue", "")
    queue_ids = [member.queue(queue).pk] if queue else member.queue_ids
    try:
        first, last = _parse_period(values)
    except Invalid as invalid:
        context: dict[str, Any] = {"errors": invalid.errors}
    else:
        values |= {"since": first.isoformat(), "until": last.isoformat()}
        plots = Plots(queries.count_period(queue_ids, first, last), first, last, queue, len(queue_ids) > 1)
        context = {"plots": plots, "days": (last - first).days + 1 if last == clock.now().date() else None}
    context["presets"] = _PRESETS.items()
    context["controls"] = controls(FilterForm(values), member, "since", "until")
    return render(request, "insights/insights.html", context, status=422 if "errors" in context else 200)


def _parse_period(values: dict[str, str]) -> tuple[date, date]:
    dates = FilterForm({name: values.get(name) for name in ("since", "until")}).parse()
    days = next((days for days in _PRESETS if str(days) == values.get("days")), _DEFAULT_DAYS)
    last = dates.get("until", clock.now()).date()
    first = dates["since"].date() if "since" in dates else last - timedelta(days=days - 1)
    if first > last:
        raise Invalid.at("/since", "The period must begin before it ends.")
    return first, last
