"""What the messages about cases and incidents have in common."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from escalations.cases.queries import Claim
from escalations.cases.wording import closing_verb
from escalations.lib.invisible import mark
from escalations.lib.json import codec
from escalations.lib.pictures import label_pictures
from escalations.lib.redaction import redact
from escalations.lib.text import printable
from escalations.models import Escalation, Kind, Severity, State, Via
from escalations.oncall.senders.slack import HEADER_LIMIT
from escalations.slack import blocks
from escalations.slack.blocks import Block
from escalations.slack.shown import Shown

_MAX_MASKED = 20_000


@dataclass(frozen=True)
class Card:
    subject: str  # Shown on a lock screen.
    blocks: list[Block]
    recheck_after: timedelta | None = None  # Set if it can change without its paging being reviewed.

    @property
    def arguments(self) -> dict[str, Any]:
        """For `chat.postMessage` and `chat.update`."""
        text = blocks.plain(printable(self.subject), HEADER_LIMIT * 2)["text"]
        return {"text": text, "blocks": self.blocks, "parse": "none"}

    @property
    def has_buttons(self) -> bool:
        return any(block["type"] == "actions" for block in self.blocks)

    @property
    def digest(self) -> str:
        return codec.digest(self.arguments)


def agent_text(text: str, escalation: Escalation) -> str:
    text = label_pictures(text)
    return mark(text) if escalation.kind == Kind.APPROVAL else text


def masked_text(value: Any) -> str:
    if len(codec.as_text(value)) > _MAX_MASKED:
        return "(too long to show here)"
    return label_pictures(codec.as_text(redact(value)))


def facts(escalation: Escalation) -> Block:
    what = f"{Severity(escalation.severity).label} {escalation.kind}"
    task = agent_text(escalation.task.name, escalation)
    return blocks.context(printable(f"{escalation.queue.name} · {what} · agent {escalation.agent.name} · task {task}"))


def claim_buttons(claim: Claim | None, shown: Shown) -> list[Block]:
    """Everyone sees the same message, so a claim brings both the holder's button and the others'."""
    if claim is None:
        return [blocks.button("claim", "Claim", shown.encode())]
    value = shown.model_copy(update={"holder": claim.user.username}).encode()
    return [blocks.button("claim", "Take over", value), blocks.button("release", "Release the claim", value)]


def describe_decider(name: str, via: str) -> str:
    """Such as "by night-shift, through Slack"."""
    if via == Via.DEADLINE:
        return "by its deadline"
    if via == Via.OUTAGE:
        return "by Agency, in an outage"
    return f"by {name}" if via == Via.RULE else f"by {name}, through {Via(via).label}"


def describe_closing(escalation: Escalation) -> str:
    if escalation.state != State.DECIDED:
        return f"Withdrawn by {escalation.agent.name}"
    decision = escalation.decision
    return f"{closing_verb(escalation)} {describe_decider(decision.decided_by_name, decision.via)}"
