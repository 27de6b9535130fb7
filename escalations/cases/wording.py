"""How pages name a decision where approvals and other escalations are listed together."""

from escalations.models import Action, Escalation, Kind, State
from escalations.models.decisions import decision_verb

# Each word, such as "rejected", with its action and whether it is for an approval.
DECISION_WORDS = {
    decision_verb(action, kind).lower(): (action, kind == Kind.APPROVAL)
    for kind in (Kind.FAILURE, Kind.APPROVAL)
    for action in (Action.RESUBMIT, Action.RESOLVE, Action.ABORT)
}


def either_verb(action: str) -> str:
    """Such as "Aborted or rejected"."""
    return f"{decision_verb(action, Kind.FAILURE)} or {decision_verb(action, Kind.APPROVAL).lower()}"


def closing_verb(escalation: Escalation) -> str:
    """Say how an escalation closed, such as "Approved with edits", "Aborted" or "Withdrawn"."""
    if escalation.state != State.DECIDED:
        return escalation.state.capitalize()
    verb = decision_verb(escalation.decision.action, escalation.kind)
    return f"{verb} with edits" if escalation.call_edited else verb
