"""What one report says by itself."""

import hashlib
import json
from collections.abc import Sequence

from escalations.triage import results
from escalations.triage.errors import diagnose
from escalations.triage.types import Assessment, AttemptInput, Diagnosis, ErrorClass, FailureType


def assess(attempt: AttemptInput, own_lines: Sequence[tuple[str, ErrorClass]] = ()) -> Assessment:
    """Classify a report's result and error. `own_lines` are the queue's "errors that contain this text" lines."""
    failure_type = results.classify(attempt)
    diagnosis = None if attempt.error is None else diagnose(attempt.error, own_lines)
    failed = failure_type not in (None, "success") and not is_shutdown(attempt, diagnosis)
    operation_name = str((attempt.operation or {}).get("name") or "")
    return Assessment(
        failure_type=failure_type,
        diagnosis=diagnosis,
        failed=failed,
        operation_name=operation_name,
        signature=_signature(attempt, failure_type, diagnosis, operation_name) if failed else "",
        headline=_headline(attempt, failure_type, diagnosis),
    )


def phase_of(attempt: AttemptInput) -> str:
    return str((attempt.error or {}).get("phase") or "").lower()


def is_shutdown(attempt: AttemptInput, diagnosis: Diagnosis | None) -> bool:
    return diagnosis is not None and (diagnosis.shutting_down or phase_of(attempt) == "shutdown")


def _signature(
    attempt: AttemptInput, failure_type: FailureType | None, diagnosis: Diagnosis | None, operation: str
) -> str:
    if failure_type == "partial":
        return _digest(results.salvage(attempt.result or {}))
    if diagnosis is None or diagnosis.error_class == "transient":  # Transient errors repeat by nature.
        return ""
    return _digest([operation, diagnosis.fingerprint])


def _digest(value: object) -> str:
    return hashlib.blake2b(json.dumps(value, sort_keys=True).encode(), digest_size=16).hexdigest()


def _headline(attempt: AttemptInput, failure_type: FailureType | None, diagnosis: Diagnosis | None) -> str:
    if diagnosis is None or failure_type == "blocked":
        return results.describe(attempt, failure_type)
    return diagnosis.headline or "An error with no message"
