"""Watching and steering batches."""

from collections import Counter
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.db.models import Count, Min
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from escalations import clock
from escalations.accounts.access import Member, visible_escalations
from escalations.accounts.middleware import PageRequest
from escalations.batches import queries
from escalations.batches.actions import control, progress
from escalations.batches.forms import BatchForm
from escalations.batches.parsing import MAX_SIZE
from escalations.cases.actions import deciding
from escalations.cases.decision_templates import DecisionTemplate
from escalations.cases.decisions import DecisionInput
from escalations.idempotency import Key, SavedResponse, run_once
from escalations.incidents.queries import error_headlines, open_members
from escalations.lib.json import codec
from escalations.lib.pagination import page_or_404
from escalations.models import Action, Escalation, EscalationQuerySet, Kind, Role, State, User
from escalations.models.incidents import Batch, BatchMember, Skip
from escalations.rules.queries import best_rule_source

_WATCH_FOR = timedelta(hours=1)

_LISTED = 100
_EXAMPLES = 3
_CAUSES = 5


@require_safe
def index(request: PageRequest) -> HttpResponse:
    page = page_or_404(request, queries.visible_batches(request.member).defer("content", "masked_content"))
    tallies, summaries = queries.member_counts(page.items), queries.summaries(page.items)
    rows = [(batch, tallies[batch.pk], summaries.get(batch.pk, "")) for batch in page.items]
    return render(request, "batches/list.html", {"rows": rows, "next_cursor": page.next_cursor})


@require_safe
def show(request: PageRequest, public_id: str) -> HttpResponse:
    batch = queries.get_batch_or_404(request.member, public_id)
    tally = queries.member_counts([batch])[batch.pk]
    # The page polls, and is left alone until there is news.
    version = "-".join(map(str, [batch.state, batch.silence_told, *tally.values(), queries.canaries_fetched(batch)]))
    if request.htmx and request.GET.get("seen") == version:
        return HttpResponse(status=204)
    context = {
        "batch": batch,
        "tally": tally,
        "tabs": [(state, tally[state]) for state in BatchMember.State.values],
        "version": version,
        "is_live": _expects_news(batch, tally),
        "summary": queries.summaries([batch]).get(batch.pk, ""),
        "may_act": all(request.member.has(Role.OPERATOR, queue.pk) for queue in batch.queues.all()),
        **_members(request, batch),
    }
    return render(request, "batches/_live.html" if request.htmx else "batches/detail.html", context)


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
    batch = queries.get_batch_or_404(request.member, public_id)
    control.dismiss(Batch.objects.filter(pk=batch.pk), request.user)
    return HttpResponse() if request.htmx else redirect("desk")


def _steer(request: PageRequest, public_id: str, act: Callable[[Batch, User], Batch]) -> HttpResponse:
    batch = queries.get_batch_or_404(request.member, public_id, Role.OPERATOR)
    try:
        act(batch, request.user)
    except control.BatchEnded as ended:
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
    page = page_or_404(request, queries.escalations_of(members).for_list())
    by_escalation = {member.escalation_id: member for member in members.filter(escalation__in=page.items)}
    skips = batch.members.exclude(skip_reason="").values_list("skip_reason").annotate(count=Count("pk"))
    source = best_rule_source(queries.escalations_of(batch.members.filter(state=BatchMember.State.DECIDED)))
    return {
        "showing": state if state in BatchMember.State.values else "",
        "rows": [(each, by_escalation[each.pk]) for each in page.items if each.pk in by_escalation],
        "next_cursor": page.next_cursor,
        "skips": [(Skip(reason).label, count) for reason, count in skips.order_by("-count")],
        "canaries": queries.escalations_of(batch.members.filter(is_canary=True)).for_list().order_by("pk"),
        "rule_source": source,
        "incident_id": source.incident_id if source else "",
    }


@require_http_methods(["GET", "HEAD", "POST"])
def new(request: PageRequest) -> HttpResponse:
    given = request.POST if request.method == "POST" else request.GET
    earlier = queries.get_batch_or_404(request.member, given["batch"]) if "batch" in given else None
    ids = _chosen_ids(request.member, given, earlier)
    if not ids:
        messages.info(request, "Nothing to decide: tick open escalations, or open an incident.")
        return redirect("desk")
    chosen = Escalation.objects.filter(pk__in=ids)
    sent, offered = "ids" in request.POST, _offered(earlier)
    form = BatchForm(request.POST if sent else None, initial=BatchForm.initial_from(offered))
    if form.is_valid() and (how := request.POST.get("send")):
        return redirect(_start(request, chosen, form, with_canaries=how == "canaries"))
    template = form.template if form.is_valid() else offered
    context = {"form": form, "count": len(ids), **({} if form.errors else _preview(chosen, template))}
    if request.htmx and sent:
        # Buttons are replaced only when their words change, or one could vanish under a click.
        live = {"live": True, "sends_differently": request.POST.get("offered") != str(form.canaries)}
        return render(request, "batches/_preview.html", context | live)
    context |= _describe(request.member, chosen) | {"ids": " ".join(ids.values()), "is_full": len(ids) == MAX_SIZE}
    return render(request, "batches/new.html", context, status=422 if form.errors else 200)


def _chosen_ids(member: Member, given: QueryDict, earlier: Batch | None) -> dict[int, str]:
    """Public ids by primary key, oldest first."""
    public_ids = [*given.get("ids", "").split(), *given.getlist("escalation")][:MAX_SIZE]
    parts = [visible_escalations(member).filter(public_id__in=public_ids)]
    parts += [_as_shown(member, ticked) for ticked in given.getlist("incident")]
    if earlier:
        parts.append(queries.left_open(earlier))
    rows = {row for part in parts for row in part.order_by("pk").values_list("pk", "public_id", "queue_id")[:MAX_SIZE]}
    for queue_id in {queue_id for *_, queue_id in rows}:
        member.require(Role.OPERATOR, queue_id)
    return {pk: public_id for pk, public_id, _ in sorted(rows)[:MAX_SIZE]}


def _as_shown(member: Member, ticked: str) -> EscalationQuerySet:
    """From `<incident id>:<the highest primary key that was shown>`."""
    incident_id, _, digits = ticked.partition(":")
    last_pk = int(digits) if digits.isdecimal() and len(digits) < 19 else 0
    return open_members(member, incident_id).filter(pk__lte=last_pk)


def _offered(earlier: Batch | None) -> DecisionTemplate:
    """An earlier batch's choice, if the form can hold it all: it has no handoff, and a mask wouldn't be that secret."""
    if earlier and earlier.content == earlier.masked_content and not earlier.masked_template.decision.handoff:
        return earlier.masked_template
    return DecisionTemplate(DecisionInput(Action.RESUBMIT))


def _start(request: PageRequest, chosen: EscalationQuerySet, form: BatchForm, *, with_canaries: bool) -> Batch:
    resubmits = form.template.decision.action == Action.RESUBMIT
    canary = form.canaries if with_canaries and resubmits else 0

    def act() -> SavedResponse:
        batch = control.create_batch(chosen, form.template, request.user, canary=canary)
        return SavedResponse(201, {"batch": batch.public_id})

    key = Key.of(codec.digest(request.POST.dict()), f"user {request.user.pk}", request.path, None)
    batch = queries.get_batch_or_404(
        request.member, run_once(key if form.cleaned_data["key"] else None, act).answer["batch"]
    )
    control.dismiss(queries.pending_batches(request.member, chosen).filter(state=Batch.State.STOPPED), request.user)
    return progress.advance(batch)


def _preview(chosen: EscalationQuerySet, template: DecisionTemplate) -> dict[str, Any]:
    """Who would be skipped, as far as their columns tell, and what becomes of the first few briefs."""
    skips: Counter[str] = Counter()
    for row in chosen.values("kind", "state", "allowed_actions", "editable").annotate(count=Count("pk")).order_by():
        if reason := _foreseen_skip(row, template):
            skips[reason.label] += row["count"]
    examples = []
    if template.amends:
        shown = control.masked_for(chosen, template)
        amendable = chosen.open().filter(editable=True).exclude(kind=Kind.APPROVAL)
        for escalation in amendable.select_related("brief", "task").order_by("pk")[:_EXAMPLES]:
            examples.append((escalation, deciding.apply_template(escalation, template, shown)))
    return {
        "decision": template.decision,
        "amends": template.amends,
        "skips": skips.most_common(),
        "examples": examples,
    }


def _foreseen_skip(row: Any, template: DecisionTemplate) -> Skip | None:
    if row["state"] != State.OPEN:
        return Skip(row["state"])
    if row["kind"] == Kind.APPROVAL:
        return Skip.APPROVAL
    if template.decision.action not in row["allowed_actions"]:
        return Skip.ACTION
    return Skip.NOT_EDITABLE if template.amends and not row["editable"] else None


def _describe(member: Member, chosen: EscalationQuerySet) -> dict[str, Any]:
    failures = chosen.exclude(fingerprint="").values_list("queue_id", "fingerprint")
    causes = list(failures.annotate(first=Min("pk"), count=Count("pk")).order_by("-count", "first")[:_CAUSES])
    headlines = error_headlines([first for *_, first, _ in causes])
    return {
        "causes": [(headlines[first], count) for *_, first, count in causes],
        "listed": chosen.for_list().order_by("pk")[:_LISTED],
        "batches": queries.pending_batches(member, chosen)[:3],
    }
