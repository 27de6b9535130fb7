"""The page on which an operator decides many escalations together.

It writes the id of each into its form, so the batch holds exactly those that the page counted.
"""

from collections import Counter
from typing import Any

from django.contrib import messages
from django.db.models import Count, Min, QuerySet
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from escalations.actions import fitting
from escalations.actions.batches import control, progress
from escalations.actions.idempotency import Key, Receipt, once
from escalations.documents import codec
from escalations.models import Action, Escalation, Kind, Role, State
from escalations.models.incidents import Batch, Skip
from escalations.queries import filters
from escalations.queries.access import Member, visible_escalations
from escalations.queries.incidents import batches, incidents
from escalations.reports.batches import MAX_SIZE
from escalations.reports.choices import Choice
from escalations.reports.shared_choices import SharedChoice
from escalations.web.access import PageRequest
from escalations.web.incidents.forms import BatchForm

_LISTED = 100
_EXAMPLES = 3
_CAUSES = 5


@require_http_methods(["GET", "HEAD", "POST"])
def new(request: PageRequest) -> HttpResponse:
    given = request.POST if request.method == "POST" else request.GET
    earlier = batches.find(request.member, given["batch"]) if "batch" in given else None
    ids = _chosen_ids(request.member, given, earlier)
    if not ids:
        messages.info(request, "Nothing to decide: tick open escalations, or open an incident.")
        return redirect("desk")
    chosen = Escalation.objects.filter(pk__in=ids)
    sent, offered = "ids" in request.POST, _offered(earlier)
    form = BatchForm(request.POST if sent else None, initial=BatchForm.initial_from(offered))
    if form.is_valid() and (how := request.POST.get("send")):
        return redirect(_start(request, chosen, form, with_canaries=how == "canaries"))
    shared = form.shared if form.is_valid() else offered
    context = {"form": form, "count": len(ids), **({} if form.errors else _preview(chosen, shared))}
    if request.htmx and sent:
        # Buttons are replaced only when their words change, or one could vanish under a click.
        live = {"live": True, "sends_differently": request.POST.get("offered") != str(form.canaries)}
        return render(request, "incidents/_batch_preview.html", context | live)
    context |= _describe(request.member, chosen) | {"ids": " ".join(ids.values()), "is_full": len(ids) == MAX_SIZE}
    return render(request, "incidents/batch_new.html", context, status=422 if form.errors else 200)


def _chosen_ids(member: Member, given: QueryDict, earlier: Batch | None) -> dict[int, str]:
    """Public ids by primary key, oldest first."""
    public_ids = [*given.get("ids", "").split(), *given.getlist("escalation")][:MAX_SIZE]
    parts = [visible_escalations(member).filter(public_id__in=public_ids)]
    parts += [_as_shown(member, ticked) for ticked in given.getlist("incident")]
    if earlier:
        parts.append(batches.left_open(earlier))
    rows = {row for part in parts for row in part.order_by("pk").values_list("pk", "public_id", "queue_id")[:MAX_SIZE]}
    for queue_id in {queue_id for *_, queue_id in rows}:
        member.require(Role.OPERATOR, queue_id)
    return {pk: public_id for pk, public_id, _ in sorted(rows)[:MAX_SIZE]}


def _as_shown(member: Member, ticked: str) -> QuerySet[Escalation]:
    """From `<incident id>:<the highest primary key that was shown>`."""
    incident_id, _, digits = ticked.partition(":")
    last_pk = int(digits) if digits.isdecimal() and len(digits) < 19 else 0
    return incidents.with_people(member, incident_id).filter(pk__lte=last_pk)


def _offered(earlier: Batch | None) -> SharedChoice:
    """An earlier batch's choice, if the form can hold it all: it has no handoff, and a mask wouldn't be that secret."""
    if earlier and earlier.content == earlier.masked_content and not earlier.shown.choice.handoff:
        return earlier.shown
    return SharedChoice(Choice(Action.RESUBMIT))


def _start(request: PageRequest, chosen: QuerySet[Escalation], form: BatchForm, *, with_canaries: bool) -> Batch:
    resubmits = form.shared.choice.action == Action.RESUBMIT
    canary = form.canaries if with_canaries and resubmits else 0

    def act() -> Receipt:
        batch = control.create_batch(chosen, form.shared, request.user, canary=canary)
        return Receipt(201, {"batch": batch.public_id})

    key = Key.of(codec.digest(request.POST.dict()), f"user {request.user.pk}", request.path, None)
    batch = batches.find(request.member, once(key if form.cleaned_data["key"] else None, act).answer["batch"])
    control.dismiss(batches.holding(request.member, chosen).filter(state=Batch.State.STOPPED), request.user)
    return progress.advance(batch)


def _preview(chosen: QuerySet[Escalation], shared: SharedChoice) -> dict[str, Any]:
    """Who would be skipped, as far as their columns tell, and what becomes of the first few briefs."""
    skips: Counter[str] = Counter()
    for row in chosen.values("kind", "state", "allowed_actions", "editable").annotate(count=Count("pk")).order_by():
        if reason := _foreseen_skip(row, shared):
            skips[reason.label] += row["count"]
    examples = []
    if shared.amends:
        shown = control.masked_for(chosen, shared)
        amendable = chosen.filter(state=State.OPEN, editable=True).exclude(kind=Kind.APPROVAL)
        for escalation in amendable.select_related("brief", "task").order_by("pk")[:_EXAMPLES]:
            examples.append((escalation, fitting.fit(escalation, shared, shown)))
    return {"choice": shared.choice, "amends": shared.amends, "skips": skips.most_common(), "examples": examples}


def _foreseen_skip(row: Any, shared: SharedChoice) -> Skip | None:
    if row["state"] != State.OPEN:
        return Skip(row["state"])
    if row["kind"] == Kind.APPROVAL:
        return Skip.APPROVAL
    if shared.choice.action not in row["allowed_actions"]:
        return Skip.ACTION
    return Skip.NOT_EDITABLE if shared.amends and not row["editable"] else None


def _describe(member: Member, chosen: QuerySet[Escalation]) -> dict[str, Any]:
    failures = chosen.exclude(fingerprint="").values_list("queue_id", "fingerprint")
    causes = list(failures.annotate(first=Min("pk"), count=Count("pk")).order_by("-count", "first")[:_CAUSES])
    headlines = incidents.headlines([first for *_, first, _ in causes])
    return {
        "causes": [(headlines[first], count) for *_, first, count in causes],
        "listed": filters.without_bulk(chosen).order_by("pk")[:_LISTED],
        "batches": batches.holding(member, chosen)[:3],
    }
