"""Filters that show an approval's tool call: `{% load approvals %}`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django import template
from django.utils.safestring import SafeString, mark_safe

from escalations.approvals.proposals import is_message_only, to_decision
from escalations.approvals.queries import Standing
from escalations.cases.briefs import amend, get_call, is_same_call
from escalations.cases.call_edits import call_edits
from escalations.desk.queries.case import without_call
from escalations.events.types import WITH_ACTION
from escalations.lib.invisible import MARKER, mark
from escalations.lib.redaction import CommandView, redact
from escalations.models import Action, BriefRevision, Escalation, Event, Kind
from escalations.models.approvals import Vote
from escalations.models.decisions import decision_verb
from escalations.rendering.calls import CallRenderer
from escalations.viewer.sources import Source

register = template.Library()
register.filter(call_edits)
register.filter(without_call)


@dataclass(frozen=True, slots=True)
class CallView:
    name: str  # With its invisible characters marked.
    args: SafeString
    other_fields: SafeString
    mask_count: int
    command_count: int
    has_shell_characters: bool
    suspect_count: int  # Masked values that could hide a whole command.
    longest_suspect: int
    has_markers: bool
    fold_count: int
    picture_count: int


@register.filter
def call_view(brief: BriefRevision, source: Source | None = None) -> CallView | None:
    """Render the call in an unmasked brief, whole, and count what an approver should be told about it."""
    if not (call := get_call(brief.content)):
        return None
    view = CommandView(call)
    renderer = CallRenderer(source or brief)
    args = view.shown.get("args")
    others = {key: value for key, value in view.shown.items() if key not in ("name", "args")}
    name = mark(view.shown["name"], one_line=True)
    args_html = "" if args in (None, {}) else renderer.render(args)
    others_html = renderer.render(others) if others else ""
    return CallView(
        name=name,
        args=mark_safe(args_html),
        other_fields=mark_safe(others_html),
        mask_count=view.mask_count,
        command_count=len(view.commands),
        has_shell_characters=view.has_shell_characters,
        suspect_count=len(view.suspect_lengths),
        longest_suspect=max(view.suspect_lengths, default=0),
        has_markers=bool(MARKER.search(name + args_html + others_html)),
        fold_count=renderer.fold_count,
        picture_count=renderer.picture_count,
    )


@register.filter
def asked_call(approval: Escalation) -> CallView | None:
    """The view of an approval's own call. It is cached on the instance, because a page uses it twice."""
    cache = vars(approval)
    if "_asked_call" not in cache:
        cache["_asked_call"] = call_view(approval.brief)
    view: CallView | None = cache["_asked_call"]
    return view


@dataclass(frozen=True, slots=True)
class ProposalView:
    call: CallView | None
    asked: dict[str, Any]  # The brief that an unedited approval would send.
    is_edited: bool
    answer: SafeString


@register.filter
def proposal_view(standing: Standing) -> ProposalView:
    """Render what has been voted on, masked and whole."""
    approval = standing.escalation
    proposal = standing.proposal
    renderer = CallRenderer(standing.votes[0])
    answer = proposal.message if is_message_only(proposal) and proposal.message else proposal.result
    return ProposalView(
        call=call_to_approve(approval, standing),
        asked=amend(approval.brief.content),
        is_edited=bool(proposal.brief and not is_same_call(approval.brief.content, proposal.brief.content)),
        answer=mark_safe(renderer.render(redact(answer)) if proposal.action == Action.RESOLVE else ""),
    )


@register.filter
def added_message(vote: Vote) -> str:
    """The voter's own message to the agent, masked. It is empty if the message is the proposed answer."""
    if not vote.content or is_message_only(to_decision(vote.action, vote.content)):
        return ""
    return mark(redact(vote.message))


@register.filter
def call_to_approve(approval: Escalation, standing: Standing | None) -> CallView | None:
    """The view of the call with any edits that have been voted on."""
    if standing and standing.is_changed and standing.proposal.brief:
        return call_view(standing.proposal.brief, standing.votes[0])
    return asked_call(approval)


@register.filter
def visible_in(text: str, escalation: Escalation) -> str:
    """Mark the invisible characters in an approval's title, summary or other text."""
    return mark(text) if escalation.kind == Kind.APPROVAL else text


@register.filter
def first_approval(escalations: Iterable[Escalation]) -> Escalation | None:
    return next((escalation for escalation in escalations if escalation.kind == Kind.APPROVAL), None)


@register.filter
def event_data(event: Event) -> Any:
    """An event's data, with the action of an approval's decision named as on every other page."""
    is_approval = event.escalation is not None and event.escalation.kind == Kind.APPROVAL
    if is_approval and event.type in WITH_ACTION and event.data.get("action") in Action.values:
        return event.data | {"action": decision_verb(event.data["action"], Kind.APPROVAL)}
    return event.data
