from typing import Any

from escalations.accounts.access import Caller, Member
from escalations.approvals.queries import Standing, get_standing
from escalations.lib.redaction import redact
from escalations.models import Escalation
from escalations.models.approvals import Vote


def approval(escalation: Escalation, caller: Caller) -> dict[str, Any] | None:
    """An agent doesn't get the proposal: nothing that one approver wrote may reach it before the others agree."""
    standing = get_standing(escalation)
    if standing is None:
        return None
    is_open = escalation.is_open
    return {
        "approvers": None if standing.approvers is None else [user.username for user in standing.approvers],
        "approvals_required": standing.required,
        "approvals_missing": standing.missing if is_open else None,
        "can_be_met": standing.can_be_met if is_open else None,
        "votes": [vote(each) for each in standing.votes],
        "proposal": proposal(standing) if is_open and isinstance(caller, Member) else None,
    }


def vote(record: Vote) -> dict[str, Any]:
    return {"name": record.voter_name, "via": record.via, "at": record.created_at}


def proposal(standing: Standing) -> dict[str, Any]:
    decision = standing.proposal
    return {
        "id": standing.token,
        "action": decision.action,
        "message": redact(decision.message) or None,
        "result": redact(decision.result),
        "brief": redact(decision.brief.content) if decision.brief else None,
    }
