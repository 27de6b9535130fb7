"""What a report's result says: how the try went, and what can be kept from it."""

from collections.abc import Mapping
from typing import Any

from escalations.triage.formatting import quote
from escalations.triage.types import AttemptInput, FailureType

DONE = ("done", "passed")
SALVAGEABLE = ("completed", "artifacts")

# Hard evidence comes before soft, and the first that is present decides.
EVIDENCE_AGAINST = {
    "tests": "its tests failed",
    "artifacts": "its artifacts didn't check out",
    "review": "it failed review",
}


def classify(attempt: AttemptInput) -> FailureType | None:
    """The report's failure type, or None for a check-in."""
    if attempt.result is None:
        return None if attempt.error is None else "bad_output"
    status = _status(attempt.result)
    if status == "blocked" or _blockers(attempt.result):
        return "blocked"
    if status in DONE and attempt.error is None and not _objection(attempt.evidence):
        return "success"
    return "partial" if status == "partial" else "bad_output"


def salvage(result: Mapping[str, Any]) -> dict[str, Any]:
    return {key: result[key] for key in SALVAGEABLE if key in result} or dict(result)


def describe(attempt: AttemptInput, failure_type: FailureType | None) -> str:
    """What the result says, on one masked line."""
    result = attempt.result
    if result is None:
        return "Checked in"
    if failure_type == "success":
        return "Reported success"
    why = _blockers(result) or result.get("reason") or result.get("findings")
    lead = _lead(result, attempt.evidence, failure_type)
    return f"{lead}: {quote(why, 220)}" if why else lead


def _lead(result: Mapping[str, Any], evidence: Mapping[str, bool], failure_type: FailureType | None) -> str:
    if failure_type == "blocked":
        return "Blocked"
    if failure_type == "partial":
        return "Partly done"
    status = _status(result)
    if status in DONE:
        return f"Reported as done, but {_objection(evidence) or 'with an error'}"
    if status == "failed":
        return "Failed"
    return f"Ended with status “{quote(result['status'], 40)}”" if status else "The result has no status"


def _status(result: Mapping[str, Any]) -> str:
    status = result.get("status")
    return status.strip().lower() if isinstance(status, str) else ""


def _blockers(result: Mapping[str, Any]) -> Any:
    for key in ("blocking_issues", "blockers"):
        value = result.get(key)
        if value.strip() if isinstance(value, str) else value:
            return value
    return None


def _objection(evidence: Mapping[str, bool]) -> str:
    """What the evidence holds against the result, if anything."""
    for kind, objection in EVIDENCE_AGAINST.items():
        if evidence.get(kind) is not None:
            return "" if evidence[kind] else objection
    return ""
