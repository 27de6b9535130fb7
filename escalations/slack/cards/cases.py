"""The message about one escalation."""

from datetime import UTC

from django.urls import reverse

from escalations.cases.queries import current_claim
from escalations.models import Action, Escalation, Hold, Kind
from escalations.models.retention import ERASED
from escalations.oncall.queries.message_content import get_subject
from escalations.slack import blocks
from escalations.slack.blocks import Block
from escalations.slack.cards import parts
from escalations.slack.cards.calls import describe_votes
from escalations.slack.cards.parts import Card
from escalations.slack.choices import ACCEPT, AGREE, GO_AHEAD, Case, Choice
from escalations.slack.shown import Shown

_HEADINGS = {
    Kind.FAILURE.value: "Needs your decision",
    Kind.QUESTION.value: "The agent needs an answer",
    Kind.APPROVAL.value: "Approve this call?",
}
_TEXT_LIMIT = 1500
_TOO_LONG = "What you would approve is too long to show whole in Slack. Read and approve it in the desk."


def draw_case(escalation: Escalation, paging_id: int, extra: list[Block] | None = None) -> Card:
    summary = parts.agent_text(escalation.summary, escalation)
    case = Case(escalation)
    if escalation.is_open:
        heading = _HEADINGS[escalation.kind]
        subject = get_subject(escalation.queue, escalation.get_severity_display(), summary)
        body = [*_why(escalation), *show_request(case), *(extra or []), *_controls(case, paging_id)]
    else:
        heading = parts.describe_closing(escalation)
        subject = f"[{escalation.queue.name}] {heading}: {summary}"
        body = _outcome(case)
    top = [blocks.header(heading), blocks.section(summary, _TEXT_LIMIT), parts.facts(escalation)]
    return Card(subject, [*top, *body, blocks.link(escalation.get_absolute_url(), f"Open {escalation.public_id}")])


def show_request(case: Case) -> list[Block]:
    """What the agent asks, for the message and its modals."""
    escalation = case.escalation
    shown = []
    if case.follow_up:
        shown.append(blocks.context("A later report changed the brief or the question. You decide on the latest."))
    question = (case.follow_up or escalation).question
    if question and (question != escalation.summary or blocks.length(question) > _TEXT_LIMIT):
        text = parts.agent_text(question, escalation)
        shown += [blocks.context("The agent asks:"), *blocks.excerpt(text, "The question")]
    if case.is_approval:
        shown += case.call_blocks or [blocks.section(_TOO_LONG)]
    if case.standing:
        shown.append(blocks.section(describe_votes(case.standing), _TEXT_LIMIT))
    return shown


def _why(escalation: Escalation) -> list[Block]:
    facts = (escalation.facts or {}) if escalation.kind == Kind.FAILURE else {}
    error = facts.get("stopped_by") or ""
    shown = [blocks.section(parts.agent_text(error, escalation), 600)] if error not in escalation.summary else []
    return [*shown, blocks.context(facts["advice"])] if facts.get("advice") else shown


def _controls(case: Case, paging_id: int) -> list[Block]:
    escalation = case.escalation
    if hold := escalation.held_until and escalation.holds.filter(state=Hold.State.HELD).first():
        return [
            blocks.section(f"{hold.author.username} is deciding this. It is final in a few seconds, unless undone.")
        ]
    claim = current_claim(escalation)
    notes = [f"Claimed by {claim.user.username}."] if claim else []
    if escalation.outage_id:
        notes.append("An outage holds it.")
    if escalation.deadline_at:
        notes.append(f"Its deadline is {escalation.deadline_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC.")
    shown = Shown(
        case=escalation.public_id,
        paging=paging_id,
        seen=escalation.task.attempt_count,
        follow_up=case.follow_up.pk if case.follow_up else 0,
        attempt=case.offered_attempt or 0,
        proposal=case.standing.token if case.standing else None,
    )
    buttons = [_button(case, choice, shown) for choice in case.choices()]
    if case.standing and case.standing.votes:
        buttons.append(blocks.button("withdraw_vote", "Withdraw my approval", shown.encode()))
    status = [blocks.section(" ".join(notes))] if notes else []
    return [*status, *blocks.actions([*parts.claim_buttons(claim, shown), *buttons])]


def _button(case: Case, choice: Choice, shown: Shown) -> Block:
    escalation = case.escalation
    if choice.needs_desk and choice.name == Action.RESOLVE:
        path = reverse("decide", args=[escalation.public_id], query={"action": choice.name})
        return blocks.link_button(choice.name, f"{choice.label} in the desk", path)
    if choice.needs_desk:
        return blocks.link_button(choice.name, "Review the call in the desk", escalation.get_absolute_url())
    is_primary = choice.name in (ACCEPT, GO_AHEAD, AGREE) or (case.is_approval and choice.name == Action.RESUBMIT)
    style = "danger" if choice.name == Action.ABORT else "primary" if is_primary else ""
    return blocks.button(choice.name, choice.label, shown.encode(), style)


def _outcome(case: Case) -> list[Block]:
    decision = getattr(case.escalation, "decision", None)
    if decision is None:
        return []
    lines = []
    if case.standing and decision.action != Action.ABORT and len(case.standing.votes) > 1:
        lines.append(f"Approvers: {', '.join(vote.voter_name for vote in case.standing.votes)}")
    if decision.message and decision.message != ERASED:
        lines.append(f"Message: {parts.masked_text(decision.message)}")
    if decision.accepted_attempt:
        lines.append(f"Accepted: the result of attempt {decision.accepted_attempt}")
    elif decision.result is not None:
        lines.append(f"Result: {parts.masked_text(decision.result)}")
    if decision.handoff:
        lines.append(f"Handed off to {decision.handoff['agent']}")
    return [blocks.section(line, 600) for line in lines]
