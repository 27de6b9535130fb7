"""An incident's page."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from django.db.models import Count, Max, Min, Q
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from escalations import clock
from escalations.accounts.middleware import PageRequest
from escalations.batches.queries import pending_batches
from escalations.cases.actions import claims, deadlines
from escalations.cases.actions.closing import NotOpen
from escalations.cases.queries import current_claim
from escalations.incidents import queries
from escalations.lib.pagination import page_or_404
from escalations.models import EscalationQuerySet, Role, Severity
from escalations.models.escalations import WAITING_GRACE
from escalations.rules.queries import rules_for_case

_BARS = 60


@require_safe
def show(request: PageRequest, incident_id: str) -> HttpResponse:
    ever = queries.all_members(request.member, incident_id)
    deadlines.enforce_all()
    members = queries.open_members(request.member, incident_id)
    facts = _facts(members)
    # From here on, what arrives is left out: "Decide all" must stand for what this page says.
    members = members.filter(pk__lte=facts["last_pk"] or 0)
    example = (members.order_by("pk") if facts["count"] else ever.order_by("-pk")).for_list().first()
    if example is None:
        raise Http404
    context = facts | {
        "incident_id": incident_id,
        "example": example,
        "headline": queries.error_headlines([example.pk])[example.pk],
        "agents": members.values_list("agent__name").annotate(count=Count("pk")).order_by("-count", "agent__name"),
        "arrivals": _arrivals(members, facts["first_at"]) if facts["count"] > 1 else None,
        "page": page_or_404(request, members.for_list()),
        "claim": current_claim(example),
        "supervised": ever.open().filter(waiting_on__isnull=False).count(),
        "batches": pending_batches(request.member, members)[:3],
        "may_act": request.member.has(Role.OPERATOR, example.queue_id),
        **rules_for_case(request.member, example),
    }
    return render(request, "incidents/detail.html", context)


@require_POST
def claim(request: PageRequest, incident_id: str) -> HttpResponse:
    """Or, with `release`, give the claim up."""
    latest = queries.all_members(request.member, incident_id).only("queue").last()
    if latest is None:
        raise Http404
    request.member.require(Role.OPERATOR, latest.queue_id)
    act = claims.release if "release" in request.POST else claims.claim
    if member := queries.open_members(request.member, incident_id).last():
        with suppress(NotOpen):  # The page shows how it stands now.
            act(member, request.user)
    return redirect("incident", incident_id)


def _facts(members: EscalationQuerySet) -> dict[str, Any]:
    facts = members.aggregate(
        count=Count("pk"),
        waiting=Count("pk", filter=Q(waiting_until__gt=clock.now() - WAITING_GRACE)),
        first_at=Min("created_at"),
        last_at=Max("created_at"),
        last_pk=Max("pk"),
        level=Max("severity"),
    )
    return facts | {"severity": Severity(facts["level"] or Severity.NORMAL).label}


def _arrivals(members: EscalationQuerySet, first_at: datetime) -> list[int]:
    """How many came in each even span from the first until now."""
    counts, span = [0] * _BARS, max((clock.now() - first_at).total_seconds(), 1)
    for at in members.values_list("created_at", flat=True):
        counts[max(0, min(_BARS - 1, int((at - first_at).total_seconds() / span * _BARS)))] += 1
    return counts
