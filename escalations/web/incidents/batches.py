"""Watching and steering batches."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from escalations import clock
from escalations.actions.batches import control, progress
from escalations.models import Action, Role, User
from escalations.models.incidents import Batch, BatchMember, Skip
from escalations.queries import filters
from escalations.queries.incidents import batches, incidents, rules
from escalations.web.access import PageRequest
from escalations.web.incidents.paging import page_of

_WATCH_FOR = timedelta(hours=1)


@require_safe
def index(request: PageRequest) -> HttpResponse:
    page = page_of(request, batches.visible_batches(request.member).defer("content", "masked_content"))
    tallies, summaries = batches.tallies(page.items), batches.summaries(page.items)
    rows = [(batch, tallies[batch.pk], summaries.get(batch.pk, "")) for batch in page.items]
    return render(request, "incidents/batches.html", {"rows": rows, "next_cursor": page.next_cursor})


@require_safe
def show(request: PageRequest, public_id: str) -> HttpResponse:
    batch = batches.find(request.member, public_id)
    tally = batches.tallies([batch])[batch.pk]
    # The page polls, and is left alone until there is news.
    version = "-".join(map(str, [batch.state, batch.silence_told, *tally.values(), batches.canaries_fetched(batch)]))
    if request.htmx and request.GET.get("seen") == version:
        return HttpResponse(status=204)
    context = {
        "batch": batch,
        "tally": tally,
        "tabs": [(state, tally[state]) for state in BatchMember.State.values],
        "version": version,
        "is_live": _expects_news(batch, tally),
        "summary": batches.summaries([batch]).get(batch.pk, ""),
        "may_act": all(request.member.has(Role.OPERATOR, queue.pk) for queue in batch.queues.all()),
        **_members(request, batch),
    }
    return render(request, "incidents/_batch_live.html" if request.htmx else "incidents/batch.html", context)


@require_POST
def release(request: PageRequest, public_id: str) -> HttpResponse:
    def act(batch: Batch, user: User) -> Batch:
        # Only a page that told of the failure offers `anyway`: a canary may fail just before a click.
        return progress.advance(control.release(batch, user, despite_failure="anyway" in request.POST))

    return _steer(request, public_id, act)


@require_POST
def stop(request: PageRequest, public_id: str) -> HttpResponse:
    return _steer(request, public_id, control.stop)


@require_POST
def dismiss(request: PageRequest, public_id: str) -> HttpResponse:
    batch = batches.find(request.member, public_id)
    control.dismiss(Batch.objects.filter(pk=batch.pk), request.user)
    return HttpResponse() if request.htmx else redirect("desk")


def _steer(request: PageRequest, public_id: str, act: Callable[[Batch, User], Batch]) -> HttpResponse:
    batch = batches.find(request.member, public_id, Role.OPERATOR)
    try:
        act(batch, request.user)
    except control.Ended as ended:
        messages.error(request, str(ended))
    return redirect(batch)


def _expects_news(batch: Batch, tally: dict[str, int]) -> bool:
    if batch.ended_at is None:
        return True
    awaits_outcomes = batch.action != Action.ABORT and tally["worked"] + tally["failed"] < tally["decided"]
    return awaits_outcomes and batch.ended_at + _WATCH_FOR > clock.now()


def _members(request: PageRequest, batch: Batch) -> dict[str, Any]:
    state = request.GET.get("show", "")
    members = batch.members.filter(state=state) if state in BatchMember.State.values else batch.members.all()
    page = page_of(request, filters.without_bulk(batches.escalations_of(members)))
    by_escalation = {member.escalation_id: member for member in members.filter(escalation__in=page.items)}
    skips = batch.members.exclude(skip_reason="").values_list("skip_reason").annotate(count=Count("pk"))
    source = rules.best_source(batches.escalations_of(batch.members.filter(state=BatchMember.State.DECIDED)))
    return {
        "showing": state if state in BatchMember.State.values else "",
        "rows": [(each, by_escalation[each.pk]) for each in page.items if each.pk in by_escalation],
        "next_cursor": page.next_cursor,
        "skips": [(Skip(reason).label, count) for reason, count in skips.order_by("-count")],
        "canaries": filters.without_bulk(batches.escalations_of(batch.members.filter(is_canary=True))).order_by("pk"),
        "rule_source": source,
        "incident_id": incidents.id_of(source) if source else "",
    }
