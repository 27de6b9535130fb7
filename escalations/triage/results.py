"""Classifies, describes and salvages an attempt's result."""

from collections.abc import Mapping
from typing import Any

from escalations.triage.formatting import quote
from escalations.triage.types import AttemptInput, FailureType

DONE = ("done", "passed")
SALVAGEABLE = ("completed", "artifacts")

# Strongest first. The first kind that is present decides.
EVIDENCE_FAILURES = {
    "tests": "its tests failed",
    "artifacts": "its artifacts didn't check out",
    "review": "it failed review",
}


def classify(attempt: AttemptInput) -> FailureType | None:
    """Return the failure type, or None for a check-in."""
    if attempt.result is None:
        return None if attempt.error is None else "bad_output"
    status = _status(attempt.result)
    if status == "blocked" or _blockers(attempt.result):
        return "blocked"
    if status in DONE and attempt.error is None and not _failed_evidence(attempt.evidence):
        return "success"
    return "partial" if status == "partial" else "bad_output"


def salvage(result: Mapping[str, Any]) -> dict[str, Any]:
    return {key: result[key] for key in SALVAGEABLE if key in result} or dict(result)


def describe(attempt: AttemptInput, failure_type: FailureType | None) -> str:
    """Describe the result in one masked line."""
    result = attempt.result
    if result is None:
        return "Checked in"
    if failure_type == "success":
        return "Reported success"
    status = _status(result)
    if failure_type == "blocked":
        label = "Blocked"
    elif failure_type == "partial":
        label = "Partly done"
    elif status in DONE:
        label = f"Reported as done, but {_failed_evidence(attempt.evidence) or 'with an error'}"
    elif status == "failed":
        label = "Failed"
    else:
        label = f"Ended with status “{quote(result['status'], 40)}”" if status else "The result has no status"
    reason = _blockers(result) or result.get("reason") or result.get("findings")
    return f"{label}: {quote(reason, 220)}" if reason else label


def _status(result: Mapping[str, Any]) -> str:
    status = result.get("status")
    return status.strip().lower() if isinstance(status, str) else ""


def _blockers(result: Mapping[str, Any]) -> Any:
    for key in ("blocking_issues", "blockers"):
        value = result.get(key)
        if value.strip() if isinstance(value, str) else value:
            return value
    return None


def _failed_evidence(evidence: Mapping[str, bool]) -> str:
    for kind, description in EVIDENCE_FAILURES.items():
        if evidence.get(kind) is not None:
            return "" if evidence[kind] else description
    return ""
