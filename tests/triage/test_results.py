import pytest

from escalations.triage import assess
from tests.triage.helpers import AMBIGUOUS, PERMANENT, TRANSIENT, report


@pytest.mark.parametrize(
    ("fields", "failure_type"),
    [
        ({}, None),
        ({"evidence": {"tests": False}}, None),
        ({"result": {"status": "done"}}, "success"),
        ({"result": {"status": "  PASSED\n"}}, "success"),
        ({"result": {"status": "done", "blockers": [], "blocking_issues": " "}}, "success"),
        ({"result": {"status": "Blocked"}}, "blocked"),
        ({"result": {"status": "done", "blockers": ["No access"]}}, "blocked"),
        ({"result": {"status": "partial", "blocking_issues": "No access"}}, "blocked"),
        ({"result": {"status": "partial"}, "error": TRANSIENT}, "partial"),
        ({"result": {"status": "done"}, "error": TRANSIENT}, "bad_output"),
        ({"result": {"status": "failed"}, "evidence": {"tests": True}}, "bad_output"),
        ({"result": {"status": "wip"}}, "bad_output"),
        ({"result": {"status": ["done"]}}, "bad_output"),
        ({"result": {}}, "bad_output"),
        ({"error": AMBIGUOUS}, "bad_output"),
    ],
)
def test_the_result_gives_the_failure_type(fields, failure_type):
    assert assess(report(**fields)).failure_type == failure_type


@pytest.mark.parametrize(
    ("evidence", "failure_type"),
    [
        ({"review": True, "artifacts": True, "tests": False}, "bad_output"),
        ({"review": False, "artifacts": False, "tests": True}, "success"),
        ({"review": True, "artifacts": False}, "bad_output"),
        ({"review": False, "artifacts": True}, "success"),
        ({"review": False}, "bad_output"),
    ],
)
def test_the_strongest_evidence_decides(evidence, failure_type):
    assert assess(report(result={"status": "done"}, evidence=evidence)).failure_type == failure_type


def test_a_shutdown_is_not_a_failed_attempt():
    assessment = assess(report(error={**AMBIGUOUS, "phase": "shutdown"}))
    assert (assessment.failed, assessment.signature) == (False, "")


@pytest.mark.parametrize("fields", [{"error": TRANSIENT}, {"result": {"status": "failed"}}])
def test_transient_errors_and_bare_failed_results_have_no_signature(fields):
    assert assess(report(**fields)).signature == ""


def test_one_error_at_two_operations_has_two_signatures():
    assert len({assess(report(error=PERMANENT, operation={"name": name})).signature for name in ("a", "b", "a")}) == 2


def test_a_partial_results_signature_depends_on_the_salvaged_work():
    def signature(**result):
        return assess(report(result={"status": "partial", **result})).signature

    assert signature(completed={"a": 1, "b": 2}, note="first") == signature(completed={"b": 2, "a": 1}, note="second")
    assert signature(completed=["a"]) != signature(completed=["a", "b"])


def test_an_error_line_sets_the_class():
    assert assess(report(error=AMBIGUOUS), [("went sideways", "permanent")]).diagnosis.error_class == "permanent"
