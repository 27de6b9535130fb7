"""A proposal is a call or an answer. Votes count together only for the same one, but each may add a message."""

from collections.abc import Iterable
from typing import Any

from escalations.cases.briefs import amend
from escalations.lib.json import codec
from escalations.models import Action, BriefRevision, Decision, Escalation

AS_ASKED = "asked"  # The token of the agent's own call.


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


def is_message_only(decision: Decision) -> bool:
    """Whether it is an answer with no result. Its message is then the answer, and part of the proposal."""
    return decision.action == Action.RESOLVE and decision.result is None


def digest(decision: Decision) -> str:
    """The order of keys doesn't matter."""
    content = content_of(decision) | ({} if is_message_only(decision) else {"message": ""})
    return codec.digest(codec.canonical([decision.action, content]))


def join_messages(messages: Iterable[str]) -> str:
    """The voters' messages as the agent gets them: each different one, in order."""
    return "\n\n".join(dict.fromkeys(message for message in messages if message.strip()))
