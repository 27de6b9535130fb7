import pytest

from escalations.triage import assess, explain_reason, summarise
from tests.triage.helpers import AMBIGUOUS, BRIEF, TRANSIENT, make_round, report

SECRET = "sk-ant-api03-" + "Ab1x" * 20
NO_CREDIT = {"message": "Your credit balance is too low to access the API.", "status_code": 400}


def summary(*reports, reason="requested", **options):
    *earlier, last = reports
    return summarise(last, assess(last), make_round(*earlier), reason=reason, **options)


def test_a_summary_has_the_goal_problem_attempts_and_advice():
    brief = {**BRIEF, "goal_anchor": "Close the books"}
    first = report(brief=brief, error=TRANSIENT, operation={"name": "fetch"}, cost_usd=0.5)
    last = report(
        brief=brief, error=NO_CREDIT, operation={"name": "chat"}, result={"completed": ["week 1"]}, cost_usd=1
    )
    diagnosis = assess(last).diagnosis

    result = summary(first, first, last, reason="permanent_error")

    assert result.line == f"Reconcile March invoices — {diagnosis.headline} (3 attempts)"
    goal, task, stopped, tried, salvaged, helps = result.detail.splitlines()
    assert (goal, task) == ("Goal: Close the books.", "Task: Reconcile March invoices.")
    assert "credit balance is too low" in stopped
    assert tried.startswith("Tried: 3 failed attempts (fetch ×2, chat ×1). The first ended with: ")
    assert tried.endswith("$2.00 spent.")
    assert salvaged == "Salvaged: completed week 1."
    assert helps == f"What probably helps: {diagnosis.advice}"


def test_a_traceback_is_summarised_by_its_root_cause():
    traceback = (
        'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n    import yaml\n'
        "ModuleNotFoundError: No module named 'yaml'\n\n"
        "The above exception was the direct cause of the following exception:\n\n"
        'Traceback (most recent call last):\n  File "b.py", line 9, in run\n    load()\nRuntimeError: step failed\n'
    )
    assert "No module named 'yaml'" in summary(report(error={"message": traceback})).line


def test_an_unsafe_write_says_to_check_first_whatever_the_error_advises():
    result = summary(report(error=TRANSIENT, operation={"name": "refund", "effect": "write"}), reason="unsafe_retry")
    assert "refund may have taken effect" in result.line
    assert "What probably helps: Check whether the operation took effect." in result.detail


@pytest.mark.parametrize("reason", ["requested", "attempt_cap", "spend_cap"])
def test_an_unsafe_write_that_escalated_for_another_reason_is_flagged_too(reason):
    def helps(**operation):
        return summary(report(error=TRANSIENT, operation=operation), reason=reason).detail.splitlines()[-1]

    assert helps(effect="write").startswith("What probably helps: First check whether the operation took effect")
    assert "took effect" not in helps(effect="write", idempotent=True)


@pytest.mark.parametrize(("seconds", "words"), [(5400, "1 h 30 min"), (7200, "2 h"), (259200, "3 days")])
def test_a_long_wait_shows_its_duration(seconds, words):
    result = summary(report(error={**TRANSIENT, "retry_after_seconds": seconds}), reason="long_wait")
    assert f"a wait of {words}." in result.detail


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"result": {"blockers": list("abcde")}}, "Blocked: a; b; c (and 2 more)"),
        ({"result": {"status": "blocked", "reason": "No\naccess"}}, "Blocked: No access"),
        ({"result": {"status": "done"}, "evidence": {"tests": False}}, "Reported as done, but its tests failed"),
        ({"result": {"status": "failed", "reason": {"rows": 0}}}, 'Failed: {"rows": 0}'),
        ({"result": {"status": "WIP"}}, "Ended with status “WIP”"),
        ({"result": {}}, "The result has no status"),
        ({}, "The agent asked for a decision"),
    ],
)
def test_a_result_is_described(fields, problem):
    assert summary(report(**fields)).line == f"Reconcile March invoices — {problem}"


def test_a_request_without_an_error_shows_the_last_failure():
    result = summary(report(error=AMBIGUOUS), report(error=AMBIGUOUS), report())
    assert result.line == "Reconcile March invoices — The widget went sideways (2 attempts)"
    assert "Tried: 2 failed attempts. Each ended the same way." in result.detail


def test_a_question_and_an_approval_say_what_is_asked():
    assert summary(report(), kind="question", question="Which ledger?").line.endswith("— Which ledger?")
    brief = {**BRIEF, "call": {"name": "refund", "args": {"amount": 20}}}
    assert summary(report(brief=brief), kind="approval").line.startswith('Approve refund({"amount": 20})?')


def test_a_long_task_leaves_room_for_the_problem():
    line = summary(report(brief={"task": "word " * 50_000}, error=AMBIGUOUS)).line
    assert len(line) <= 200
    assert line.endswith("… — The widget went sideways")


@pytest.mark.parametrize("padding", [0, 135, 195, 275])
@pytest.mark.parametrize("kind", ["failure", "approval"])
def test_a_secret_is_masked_even_where_the_text_is_cut(kind, padding):
    text = f"{'x' * padding} {SECRET}"
    brief = {"task": text, "call": {"name": "login", "args": {"password": "hunter2hunter2"}}}
    result = summary(report(brief=brief, result={"blockers": [text], "completed": text}), kind=kind, question=text)
    assert "Ab1xAb1x" not in result.line + result.detail
    assert "hunter2" not in result.line + result.detail


def test_an_unknown_reason_has_a_default_explanation():
    assert explain_reason("unheard_of") == "The task needs a decision."
