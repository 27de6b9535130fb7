"""Fits a batch's or a rule's choice to one escalation. Nothing here writes."""

from escalations.actions import deciding
from escalations.models import Escalation, Kind
from escalations.models.incidents import Skip
from escalations.refusals import Invalid
from escalations.reports.shared_choices import SharedChoice

_SKIP_AT = {"action": Skip.ACTION, "result": Skip.RESULT, "handoff": Skip.HANDOFF}


def fit(escalation: Escalation, shared: SharedChoice, shown: SharedChoice) -> "deciding.Proposal | Skip":
    """The decision for this escalation, open or not, or why it can't take one. `shown` is `shared`, masked."""
    if escalation.kind == Kind.APPROVAL:
        return Skip.APPROVAL
    try:
        proposal = deciding.propose(escalation, shared.for_brief(escalation.brief.content))
    except Invalid as invalid:
        field = invalid.faults[0].pointer.split("/")[1]
        return _SKIP_AT.get(field, Skip.PATCH if escalation.editable else Skip.NOT_EDITABLE)
    if proposal.brief and shared.exposes_a_secret(shown, proposal.brief):
        return Skip.PATCH
    return proposal
