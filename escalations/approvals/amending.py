"""Build an approver's decision from a proposal that they saw masked."""

from dataclasses import replace
from typing import Any

from django.utils.text import normalize_newlines

from escalations.approvals.exceptions import StaleProposal
from escalations.approvals.queries import Standing
from escalations.cases.actions.deciding import build_decision
from escalations.cases.decisions import DecisionInput
from escalations.lib.exceptions import Invalid
from escalations.lib.redaction import UntraceableMask, redact, redact_text, restore_masked
from escalations.lib.text import storable
from escalations.models import Action, Decision, Escalation


def split_proposal(body: Any) -> tuple[Any, str | None]:
    """Separate the body of an API decision from its `proposal`, which names what the approver saw."""
    if not isinstance(body, dict) or body.get("proposal") is None:
        return body, None
    if not isinstance(body["proposal"], str):
        raise Invalid.at("/proposal", "`proposal` must be the `approval.proposal.id` of the escalation.")
    return body | {"proposal": None}, body["proposal"]


def build_from_api(
    escalation: Escalation, standing: Standing | None, given: DecisionInput, shown: str | None
) -> Decision:
    if standing is None or shown is None:
        return build_decision(escalation, given)
    if shown != standing.token:  # It may be a repeat, which only the action can tell.
        try:
            return build_decision(escalation, given)
        except Invalid:
            raise StaleProposal(escalation) from None
    if _is_bare(given) and given.action == standing.proposal.action and standing.votes:
        return standing.agree(storable(redact_text(given.note)))
    return amend_proposal(standing, given)


def _is_bare(given: DecisionInput) -> bool:
    """Whether it has nothing for the agent but its action."""
    return not (given.message or given.has_result or given.accept) and given.brief is None and given.patch is None


def amend_proposal(standing: Standing, given: DecisionInput) -> Decision:
    """Edits apply to the proposal's call, and masks stand for the proposal's secrets."""
    proposal = standing.proposal
    if given.action != proposal.action or not standing.votes:
        return build_decision(standing.escalation, given)
    # A form trims the message, and changes its line endings.
    is_same = normalize_newlines(given.message).strip() == normalize_newlines(redact(proposal.message)).strip()
    given = replace(
        given, message=proposal.message if is_same else _restore(given.message, proposal.message, "/message")
    )
    if given.action == Action.RESOLVE:
        given = replace(given, result=_restore(given.result, proposal.result, "/result"))
    return build_decision(standing.escalation, given, base=proposal.brief)


def _restore(edited: Any, original: Any, pointer: str) -> Any:
    try:
        return restore_masked(edited, original)
    except UntraceableMask as error:
        raise Invalid.at(pointer + error.pointer, str(error)) from None
