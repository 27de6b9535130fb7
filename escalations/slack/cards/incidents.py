"""The one message about all the failures of an incident."""

from datetime import timedelta

from django.db.models import Count, Max, Q
from django.urls import reverse

from escalations.batches.parsing import DEFAULT_CANARIES, MAX_SIZE
from escalations.cases.queries import current_claim
from escalations.incidents.messages import distinct_messages
from escalations.incidents.queries import error_headlines
from escalations.lib.pictures import label_pictures
from escalations.lib.text import one_line
from escalations.models import Action, Escalation, EscalationQuerySet, Kind, Outcome, State
from escalations.models.batches import Batch, BatchMember
from escalations.models.decisions import decision_verb
from escalations.oncall.queries import outages
from escalations.oncall.queries.message_content import get_subject
from escalations.slack import blocks
from escalations.slack.blocks import Block
from escalations.slack.cards import parts
from escalations.slack.cards.cases import draw_case
from escalations.slack.cards.parts import Card
from escalations.slack.incidents import Incident
from escalations.slack.shown import Shown

_MAX_LINES = 5
_WATCH_BATCH = timedelta(seconds=5)  # Paging hears of a batch's decisions, but not of its canaries' outcomes.
_STOPS = {
    Batch.Stop.CANARY_FAILED.value: "stopped, as a canary failed again",
    Batch.Stop.ROLE_LOST.value: "stopped, as its author may no longer decide",
}


def draw_incident(incident: Incident, first: Escalation) -> Card:
    """`first` is the escalation that was paged."""
    waiting = incident.members.open()
    totals = waiting.aggregate(count=Count("pk"), last=Max("pk"))
    count = totals["count"]
    worst = incident.worst_open() if count else None
    batch = incident.batch
    is_running = bool(batch and batch.is_running)
    history = [*_closed(incident.members), *(_progress(incident, batch) if batch else [])]
    if worst and count == 1 and not (is_running or incident.outage_id):
        return draw_case(worst, incident.paging.pk, history)

    example = worst or first
    outage = example.outage if incident.outage_id else None
    summary = label_pictures(error_headlines([example.pk])[example.pk])
    if outage:
        summary = outages.summarise(outage, example) if worst else f"Outage at {one_line(outage.dependency_name, 80)}"
    page = outage.get_absolute_url() if outage else reverse("incident", args=[example.incident_id])
    link = blocks.link(page, "Open the outage" if outage else "Open the incident")
    recheck = _WATCH_BATCH if is_running else None
    if worst is None:
        heading = "No failure of this incident needs a decision"
        body = [blocks.header(heading), blocks.section(summary, 1500), *history, link]
        return Card(f"[{first.queue.name}] {heading}: {summary}", body, recheck)

    severity = worst.get_severity_display()
    shown = Shown(
        case=worst.public_id,
        paging=incident.paging.pk,
        batch=batch.pk if batch else 0,
        members=incident.digest(totals["last"]),
        **totals,
    )
    claim = current_claim(worst)
    buttons = parts.claim_buttons(claim, shown)
    if is_running:
        buttons.append(blocks.button("stop_batch", "Stop the batch", shown.encode(), "danger"))
    else:
        if count <= MAX_SIZE and waiting.filter(allowed_actions__contains=Action.RESUBMIT).exists():
            buttons.append(blocks.button("batch", batch_label(count), shown.encode(), "primary"))
        path = reverse("batch-new", query={"incident": f"{worst.incident_id}:{shown.last}"})
        buttons.append(blocks.link_button("batch", f"Decide all {count:,} in the desk", path))
    body = [
        blocks.header(f"An incident with {count:,} open failure{'s' * (count != 1)}"),
        blocks.section(summary, 1500),
        blocks.context(f"{worst.queue.name} · {severity} · {_agents(waiting)}"),
        *show_messages(waiting),
        *history,
        *([blocks.section(f"Claimed by {claim.user.username}.")] if claim else []),
        *blocks.actions(buttons),
        link,
    ]
    return Card(get_subject(worst.queue, severity, f"{count:,} open: {summary}"), body, recheck)


def batch_label(count: int) -> str:
    return f"Try on {DEFAULT_CANARIES} first" if count > DEFAULT_CANARIES else f"Resubmit all {count}"


def show_messages(failures: EscalationQuerySet) -> list[Block]:
    """Failures with one fingerprint can say different things, which whoever decides them all should know."""
    found = distinct_messages(failures)
    if found.has_one_wording or not found.listed:
        return []
    lines = [f"{message.count:,} × {one_line(message.text, 200)}" for message in found.listed]
    more = [blocks.context(f"And {found.unlisted:,} more.")] if found.unlisted else []
    return [blocks.context(f"{found.distinct:,} distinct messages:"), blocks.section("\n".join(lines)), *more]


def _agents(failures: EscalationQuerySet) -> str:
    counts = failures.values_list("agent__name").annotate(count=Count("pk")).order_by("-count", "agent__name")
    return ", ".join(f"{name} ({count:,})" for name, count in counts[:_MAX_LINES])


def _closed(members: EscalationQuerySet) -> list[Block]:
    names = ("decision__action", "decision__decided_by_name", "decision__via")
    groups = members.exclude(state=State.OPEN).values_list(*names).annotate(count=Count("pk"))
    rows = list(groups.order_by("-count", *names))
    lines = [
        f"{count:,} {decision_verb(action, Kind.FAILURE).lower()} {parts.describe_decider(name, via)}"
        if action
        else f"{count:,} withdrawn"
        for action, name, via, count in rows[:_MAX_LINES]
    ]
    if rest := sum(row[-1] for row in rows[_MAX_LINES:]):
        lines.append(f"{rest:,} closed in other ways")
    return [blocks.section("\n".join(lines), 1500)] if lines else []


def _progress(incident: Incident, batch: Batch) -> list[Block]:
    """Only the incident's own members are counted: a batch from the desk may cover other queues."""
    counts = batch.members.filter(escalation__in=incident.members).aggregate(
        decided=Count("pk", filter=Q(state=BatchMember.State.DECIDED)),
        skipped=Count("pk", filter=Q(state=BatchMember.State.SKIPPED)),
        total=Count("pk"),
        canaries=Count("pk", filter=Q(is_canary=True)),
        worked=Count("pk", filter=Q(is_canary=True, escalation__outcome=Outcome.WORKED)),
    )
    state = {
        Batch.State.TRYING.value: f"is trying {batch.canary_count} first",
        Batch.State.RELEASING.value: "is running",
        Batch.State.DONE.value: "is done",
        Batch.State.STOPPED.value: _STOPS.get(batch.stop_reason, f"was stopped by {batch.ended_by_name}"),
    }[batch.state]
    text = f"The batch of {batch.author.username} {state}. Decided: {counts['decided']:,} of {counts['total']:,}."
    if counts["skipped"]:
        text += f" Skipped: {counts['skipped']:,}."
    if counts["canaries"]:
        text += f" Canaries that worked: {counts['worked']} of {counts['canaries']}."
    return [blocks.section(text), blocks.link(batch.get_absolute_url(), "Open the batch")]
