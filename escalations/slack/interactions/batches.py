"""Resubmitting an incident, on canaries first. The `batches` duty does the deciding."""

from escalations.batches.actions import control
from escalations.batches.parsing import DEFAULT_CANARIES
from escalations.batches.queries import predict_skips
from escalations.cases.decision_templates import DecisionTemplate
from escalations.cases.decisions import DecisionInput, parse_decision
from escalations.incidents.queries import error_headlines
from escalations.lib.pictures import label_pictures
from escalations.models import Action, EscalationQuerySet, Queue, Via
from escalations.models.batches import Batch
from escalations.models.slack import SlackMessage
from escalations.slack import blocks, inputs
from escalations.slack.cards.incidents import batch_label, show_messages
from escalations.slack.incidents import Incident
from escalations.slack.interactions.clicks import Click, Refused


def open_modal(click: Click) -> None:
    selected = _select(click)
    count = selected.count()
    effect = f"Resubmits the {count:,} open failures that the message showed, each with its first brief unchanged."
    if canaries := _canaries(click):
        effect += f" {canaries} go first. If they work the rest follow, and if one fails again the rest stay open."
    skips = predict_skips(selected, DecisionTemplate(DecisionInput(Action.RESUBMIT)))
    body = [
        blocks.section(label_pictures(error_headlines([click.escalation.pk])[click.escalation.pk]), 1500),
        *show_messages(selected),
        blocks.section(effect),
        *(blocks.context(f"{skipped:,} will be skipped: {reason}.") for reason, skipped in skips),
        blocks.text_input("message", "Message to the agents"),
        blocks.text_input("note", "Note for people", hint="No agent sees it."),
    ]
    label = batch_label(click.shown.count)
    click.open_modal(blocks.modal(click.name, label, label, click.shown.encode(), body))


def submit(click: Click) -> None:
    entered = inputs.get_entered(click.payload["view"])
    texts = {name: entered.get(name, "") for name in ("message", "note")}
    template = DecisionTemplate(parse_decision({"action": Action.RESUBMIT.value, **texts}))

    def start() -> None:
        Queue.objects.lock(click.escalation.queue_id)  # So that the second of two people finds the first's batch.
        control.create_batch(_select(click), template, click.user, canary=_canaries(click), via=Via.SLACK)
        _redraw(click)

    click.once(start)


def stop(click: Click) -> None:
    batch = Batch.objects.filter(pk=click.shown.batch, queues=click.escalation.queue_id).first()
    if batch is None or not batch.is_running:
        raise Refused("This batch has already ended.")
    if batch.queues.exclude(pk__in=click.queue_ids).exists():
        raise Refused("This batch covers other queues too. Stop it in the desk.")
    try:
        click.once(lambda: control.stop(batch, click.user, via=Via.SLACK))
    except control.BatchEnded as error:
        raise Refused(str(error)) from None
    _redraw(click)


def _select(click: Click) -> EscalationQuerySet:
    """The failures that the message showed and that are still open."""
    shown = click.shown
    paging = click.get_paging()
    if paging is None:
        raise Refused("This incident is over.")
    incident = Incident(paging)
    if incident.batch and incident.batch.pk != shown.batch:
        raise Refused(f"{incident.batch.author.username} has already started a batch for this incident.")
    selected = incident.members.open().filter(pk__lte=shown.last)
    if not selected.exists():
        raise Refused("The failures that this message showed have all closed.")
    if incident.digest(shown.last) != shown.members:  # Older ones can join, as when a supervisor passes them on.
        raise Refused("Failures have joined or left this incident. Use the updated message.")
    return selected


def _canaries(click: Click) -> int:
    return DEFAULT_CANARIES if click.shown.count > DEFAULT_CANARIES else 0


def _redraw(click: Click) -> None:
    SlackMessage.objects.filter(queue=click.escalation.queue_id, paging=click.shown.paging).mark_stale()
