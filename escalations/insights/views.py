from datetime import date, timedelta
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from escalations import clock
from escalations.accounts.access import Member
from escalations.accounts.middleware import PageRequest
from escalations.audit.forms import controls
from escalations.cases import names
from escalations.cases.actions import deadlines
from escalations.cases.filters import FilterForm
from escalations.insights import attempts, queries
from escalations.insights.plots import Plots
from escalations.lib.exceptions import Invalid
from escalations.lib.pagination import decode_id_cursor
from escalations.lib.text import storable

_PRESETS = {1: "Today", 7: "7 days", 30: "30 days", 90: "90 days", 365: "A year"}
_DEFAULT_DAYS = 30
_PAGE_SIZE = 50


@require_safe
def show(request: PageRequest) -> HttpResponse:
    member = request.member
    values = request.GET.dict()
    queue, queue_ids = _parse_queue(member, values)
    try:
        first, last = _parse_period(values)
    except Invalid as invalid:
        context: dict[str, Any] = {"errors": invalid.errors}
    else:
        values |= {"since": first.isoformat(), "until": last.isoformat()}
        deadlines.catch_up(queue_ids)  # As History does, so that the two agree.
        plots = Plots(queries.count_period(queue_ids, first, last), first, last, queue, len(queue_ids) > 1)
        context = {"plots": plots, "days": (last - first).days + 1 if last == clock.now().date() else None}
    context["presets"] = _PRESETS.items()
    context["controls"] = controls(FilterForm(values), member, "since", "until")
    return render(request, "insights/insights.html", context, status=422 if "errors" in context else 200)


@require_safe
def answered(request: PageRequest) -> HttpResponse:
    return _list_attempts(request, "insights/answered.html", attempts.Answered())


@require_safe
def cost(request: PageRequest) -> HttpResponse:
    agent = storable(request.GET.get("agent", ""))
    selection = attempts.Costed(names.agent_ids(agent) if agent else None)
    return _list_attempts(request, "insights/cost.html", selection, "agent")


def _list_attempts(request: PageRequest, template: str, selection: attempts.Selection, *filters: str) -> HttpResponse:
    values = request.GET.dict()
    _, queue_ids = _parse_queue(request.member, values)
    try:
        first, last = _parse_period(values)
        before = decode_id_cursor(values["cursor"]) if values.get("cursor") else None
    except Invalid as invalid:
        context: dict[str, Any] = {"errors": invalid.errors}
    else:
        values |= {"since": first.isoformat(), "until": last.isoformat()}
        figures = queries.count_attempts(queue_ids, first, last)
        context = {
            "page": attempts.page(selection, queue_ids, first, last, before, _PAGE_SIZE),
            "total": selection.total(figures.counts) / selection.unit,
            "is_partial": figures.is_partial,
        }
    context["controls"] = controls(FilterForm(values), request.member, *filters, "since", "until")
    return render(request, template, context, status=422 if "errors" in context else 200)


def _parse_queue(member: Member, values: dict[str, str]) -> tuple[str, list[int]]:
    """Return the chosen queue's name, if any, and the ids of the queues to count."""
    if not values.get("queue"):
        return "", member.queue_ids
    queue = member.queue(names.queue_name(values["queue"]))
    return queue.name, [queue.pk]


def _parse_period(values: dict[str, str]) -> tuple[date, date]:
    dates = FilterForm({name: values.get(name) for name in ("since", "until")}).parse()
    days = next((days for days in _PRESETS if str(days) == values.get("days")), _DEFAULT_DAYS)
    last = dates.get("until", clock.now()).date()
    first = dates["since"].date() if "since" in dates else last - timedelta(days=days - 1)
    if first > last:
        raise Invalid.at("/since", "The period must begin before it ends.")
    return first, last
