"""Parse the body of `POST /batches`."""

from dataclasses import dataclass
from typing import Any

from escalations.cases.decision_templates import DecisionTemplate
from escalations.cases.decisions import DecisionInput, check_decision, parse_decision
from escalations.lib.exceptions import InputError, Invalid
from escalations.lib.json.fields import Fields

MAX_SIZE = 20_000
MAX_CANARIES = 100
DEFAULT_CANARIES = 3
_FIELDS = ("escalation_ids", "decision", "canary")


@dataclass(frozen=True, slots=True)
class BatchInput:
    escalation_ids: list[str]
    template: DecisionTemplate
    canary: int


def parse_batch(body: Any) -> BatchInput:
    """Reject unknown fields: a misspelt `canary` would release every member at once."""
    fields = Fields(body)
    for name, value in fields.values.items():
        if name not in _FIELDS and value is not None:
            fields.add_error(name, f"is not a field of a batch; those are: {', '.join(_FIELDS)}")
    ids = fields.get("escalation_ids")
    if not (isinstance(ids, list) and 0 < len(ids) <= MAX_SIZE and all(isinstance(id, str) for id in ids)):
        fields.add_error("escalation_ids", f"must be a list of 1 to {MAX_SIZE:,} escalation ids")
    if not isinstance(fields.get("decision"), dict):
        fields.add_error("decision", "is required: an object with an `action`")
    canary = _parse_canary(fields)
    fields.check()
    decision = parse_decision(fields.get("decision"), "/decision")
    try:
        check_batch_decision(decision)
    except Invalid as invalid:
        raise Invalid(*(InputError(f"/decision{error.pointer}", error.detail) for error in invalid.errors)) from None
    return BatchInput(ids, DecisionTemplate(decision), canary)


def check_batch_decision(decision: DecisionInput) -> None:
    """Reject a decision that is invalid for every escalation. If it is only for some, the batch skips those."""
    if decision.brief is not None:
        raise Invalid.at("/brief", "A batch takes a `patch` for each task's own brief, never a whole `brief`.")
    check_decision(decision)


def _parse_canary(fields: Fields) -> int:
    if isinstance(flag := fields.get("canary"), bool):
        return DEFAULT_CANARIES if flag else 0
    count = fields.number("canary", 0, MAX_CANARIES) or 0
    if count != int(count):
        fields.add_error("canary", "must be a whole number")
    return int(count)
