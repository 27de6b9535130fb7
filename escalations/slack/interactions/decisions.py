"""A decision's button opens a modal, whose submission decides. That confirms it, so it isn't held for undo."""

from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from escalations.approvals.exceptions import StaleProposal
from escalations.cases import confidence
from escalations.cases.actions import holds
from escalations.cases.actions.closing import Held, NotOpen
from escalations.lib.json.schema_checkers import checks_for
from escalations.models import Action, Decision, Via
from escalations.slack import blocks, inputs
from escalations.slack.blocks import Block
from escalations.slack.cards import parts
from escalations.slack.cards.cases import show_request
from escalations.slack.choices import ACCEPT, AGREE, GO_AHEAD, Case, Choice
from escalations.slack.interactions.clicks import Click, Refused

CHECK_SECONDS = 2.0  # Of the three that Slack allows.


def open_modal(click: Click) -> None:
    case, choice = _check(click)
    escalation = click.escalation
    body = [
        blocks.section(parts.agent_text(escalation.summary, escalation), 1500),
        parts.facts(escalation),
        *show_request(case),
        *_effect(click, case, choice),
        *_inputs(case, choice),
        blocks.link(escalation.get_absolute_url(), "For anything longer, open the case in the desk"),
    ]
    submit = "Resubmit" if choice.name == Action.RESUBMIT and not case.is_approval else choice.label
    click.open_modal(blocks.modal(choice.name, choice.label, submit, click.shown.encode(), body))


def submit(click: Click) -> None:
    case, choice = _check(click)
    decision = _build_in_time(click, case, choice)
    shown = click.shown
    click.once(
        lambda: holds.submit(
            click.escalation, decision, click.user, last_attempt_seen=shown.seen, via=Via.SLACK, shown=shown.proposal
        )
    )


def _check(click: Click) -> tuple[Case, Choice]:
    """Refuse early what the action would refuse under its lock, so that nobody types in vain."""
    escalation = click.escalation
    if not escalation.is_open:
        raise NotOpen(escalation)
    if escalation.held_until:
        raise Held(escalation)
    case = Case(escalation)
    if click.shown.follow_up != (case.follow_up.pk if case.follow_up else 0):
        raise holds.Outdated(escalation)
    if case.standing and click.name != Action.ABORT:
        if not case.standing.may_approve(click.user):
            raise Refused("You aren’t one of this call’s approvers. You can still reject it.")
        if click.shown.proposal != case.standing.token:
            raise StaleProposal(escalation)
        if click.name == AGREE and case.standing.has_voted(click.user) and case.standing.missing:
            raise Refused("You have already approved this, and it counts once.")
    choice = case.get_choice(click.name)
    if choice is None or choice.needs_desk:
        raise Refused("This case no longer offers that here. Open it in the desk.")
    return case, choice


def _effect(click: Click, case: Case, choice: Choice) -> list[Block]:
    escalation = case.escalation
    shown = click.shown
    if choice.name == ACCEPT:
        results = escalation.task.attempts.filter(escalation=escalation, number=shown.attempt).values_list("result")
        texts = [block for (result,) in results for block in blocks.excerpt(parts.masked_text(result), "The result")]
        return [blocks.context(f"Ends the task with the result of attempt {shown.attempt}:"), *texts]
    if choice.name == GO_AHEAD:
        percent = (confidence.confidence_to_pass(escalation, shown.seen) or 0) * 100
        return [blocks.section(f"Lets it go on at {percent:g}% confidence or higher.")]
    if choice.name == Action.RESOLVE and case.standing and case.standing.required > 1:
        text = f"An answer needs {case.standing.required} approvers too. Proposing one starts the count again."
        return [blocks.section(text)]
    if choice.name == Action.RESUBMIT and not case.is_approval:
        text = "The rest of the brief goes back as it is." if choice.fields else "The brief goes back as it is."
        return [blocks.context(text)]
    return []


def _inputs(case: Case, choice: Choice) -> list[Block]:
    note = blocks.text_input("note", "Note for people", hint="The agent never sees it.")
    if choice.name == AGREE:  # The message may be the answer itself, which must stay as it is.
        return [note]
    required = choice.name == Action.RESOLVE and case.escalation.result_schema is not None
    fields = [block for field in choice.fields for block in inputs.build(field, required=required)]
    label = str(choice.form["message"].label) if choice.form else "Message to the agent"
    return [*fields, blocks.text_input("message", label, required=choice.name == Action.ABORT), note]


def _build_in_time(click: Click, case: Case, choice: Choice) -> Decision:
    """A check against the agent's schema can outlast Slack's deadline. It goes on, and its answer is cached."""
    entered = inputs.get_entered(click.payload["view"])
    if case.escalation.result_schema is None:
        return case.build_decision(choice, click.shown, entered)

    def build() -> Decision:
        try:
            with checks_for(lambda: f"user {click.user.pk}"):
                return case.build_decision(choice, click.shown, entered)
        finally:
            connection.close()

    pool = ThreadPoolExecutor(1, thread_name_prefix="slack-check")
    building = pool.submit(build)
    pool.shutdown(wait=False)
    try:
        return building.result(CHECK_SECONDS)
    except TimeoutError:
        raise Refused("Checking the answer against the agent’s schema is slow. Send it again in a moment.") from None
