"""Triage's words about an escalation, taken apart for the queue and the case. What doesn't fit stays whole."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from escalations.models import Escalation, Kind

_ATTEMPTS = re.compile(r" \([\d,]+ attempts\)$")
_NOTHING_SAID = ("The agent asked for a decision", "The agent has a question")


class Headline(NamedTuple):
    title: str
    trouble: str = ""


def facts_of(escalation: Escalation) -> dict[str, str]:
    """The explanation is a "Label: sentence" to a line."""
    return dict(line.partition(": ")[::2] for line in escalation.explanation.splitlines() if line)


def headline(escalation: Escalation) -> Headline:
    """Triage's summary is two of the facts, which read better apart. An agent's own is not, so it stays whole."""
    facts = facts_of(escalation)
    task, question = facts.get("Task") or facts.get("Goal", ""), facts.get("Asks", "")
    if escalation.kind == Kind.APPROVAL:
        call = f"Approve {facts.get('Wants to call', '')}"
        if found := _split(escalation.summary, call, "? ", [question, task]):
            return Headline(found.title.partition("(")[0], found.trouble)
    troubles = [facts.get("What stopped it", ""), question, *_NOTHING_SAID]
    return _split(_ATTEMPTS.sub("", escalation.summary), task, " — ", troubles) or Headline(escalation.summary)


def _split(line: str, first: str, separator: str, seconds: Sequence[str]) -> Headline | None:
    for match in re.finditer(re.escape(separator), line):
        left, right = line[: match.start()], line[match.end() :]
        if _quotes(left, first) and any(_quotes(right, second) for second in seconds):
            return Headline(left, right)
    return None


def _quotes(piece: str, fact: str) -> bool:
    """A line cuts what is long, and a fact gains a full stop."""
    return fact.startswith(piece[:-1]) if piece.endswith("…") else fact in (piece, f"{piece}.")
