"""The desk's two pages, and what each asks for to stay up to date."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from escalations.queries import desk
from escalations.web.access import PageRequest, case_for
from escalations.web.desk import allowance
from escalations.web.desk.listing import frame_context, list_context
from escalations.web.desk.reading import case_context, live_context


@require_safe
def queue(request: PageRequest) -> HttpResponse:
    return render(request, "desk/desk.html", list_context(request))


@require_safe
def queue_live(request: PageRequest) -> HttpResponse:
    """204 while nothing has happened since the event that the page last saw."""
    seen = _number(request, "seen")
    if seen is None:
        return _list(request)
    latest = desk.latest_event_id()
    if not desk.changed_since(request.member, seen):
        return HttpResponse(status=204, headers={"Agency-Seen": latest})
    if allowance.refreshes.is_spent:
        return HttpResponse(status=204, headers={"Agency-Seen": seen})  # It gets the news at a later look.
    with allowance.refreshes.spending():
        return _list(request)


def _list(request: PageRequest) -> HttpResponse:
    return render(request, "desk/_list.html", list_context(request))


@require_safe
def case(request: PageRequest, public_id: str) -> HttpResponse:
    context = case_context(request, case_for(request, public_id))
    if request.htmx.target == "case":
        return render(request, "desk/_case.html", context)
    # The page fetches the rows afterwards: someone who was paged to this case needn't wait for the queue.
    return render(request, "desk/desk.html", frame_context(request) | context)


@require_safe
def case_live(request: PageRequest, public_id: str) -> HttpResponse:
    escalation, shown = case_for(request, public_id), _number(request, "attempts")
    new_attempts = 0 if shown is None else escalation.task.attempt_count - shown
    return render(request, "desk/_case_live.html", live_context(request, escalation) | {"new_attempts": new_attempts})


def _number(request: PageRequest, name: str) -> int | None:
    text = request.GET.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 18 else None
