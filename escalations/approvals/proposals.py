"""A proposal is everything in a decision that reaches the agent. Votes count together only for the same one."""

from typing import Any

from escalations.cases.briefs import amend
from escalations.lib.json import codec
from escalations.models import Action, BriefRevision, Decision, Escalation

AS_ASKED = "asked"  # The token of the agent's own call, with no message.


def content_of(decision: Decision) -> dict[str, Any]:
    brief = decision.brief.content if decision.brief else None
    return {"message": decision.message, "result": decision.result, "brief": brief}


def to_decision(action: str, content: dict[str, Any], note: str = "") -> Decision:
    decision = Decision(action=action, message=content["message"], result=content["result"], note=note)
    if content["brief"] is not None:
        decision.brief = BriefRevision(content=content["brief"])
    return decision


def as_asked(approval: Escalation) -> Decision:
    return to_decision(Action.RESUBMIT.value, {"message": "", "result": None, "brief": amend(approval.brief.content)})


def digest(decision: Decision) -> str:
    """The order of keys doesn't matter."""
    return codec.digest(codec.canonical([decision.action, content_of(decision)]))
