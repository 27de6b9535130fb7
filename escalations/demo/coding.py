from escalations.demo.jobs import Job, Json, Step, anthropic

_CRITERIA = ["VAT is rounded once per order", "The checkout tests pass", "Issued invoices keep their totals"]
_SOURCE = '''from decimal import ROUND_HALF_UP, Decimal

from shop.tax import rate_for

CENT = Decimal("0.01")


def vat(order):
    """The order's VAT, in its own currency."""
    total = Decimal(0)
    for line in order.lines:
        rate = rate_for(line.product, order.country)
        total += (line.net * rate).quantize(CENT, ROUND_HALF_UP)
    return total
'''
_MISMATCH = "AssertionError: the reprint totals 59.97, but was issued as 59.98"
_TRACEBACK = f"""Traceback (most recent call last):
  File "/app/.venv/lib/python3.12/site-packages/_pytest/runner.py", line 341, in from_call
    result = func()
  File "/app/.venv/lib/python3.12/site-packages/_pytest/python.py", line 159, in pytest_pyfunc_call
    result = testfunction(**testargs)
  File "/app/tests/checkout/test_invoices.py", line 48, in test_reprint_matches_issued_invoice
    assert_same_total(issued, reprint(issued))
  File "/app/tests/checkout/helpers.py", line 17, in assert_same_total
    raise AssertionError(f"the reprint totals {{b.total}}, but was issued as {{a.total}}")
{_MISMATCH}"""
_TEST_RUN = f"""collected 42 items

tests/checkout/test_cart.py \x1b[32m..................\x1b[0m
tests/checkout/test_invoices.py \x1b[32m.......\x1b[31mF\x1b[0m
tests/checkout/test_totals.py \x1b[32m................\x1b[0m

\x1b[31mFAILED\x1b[0m test_invoices.py::test_reprint_matches_issued_invoice
{_MISMATCH}
1 failed, 41 passed in 3.12s
exit code: 1"""
_SUMMARY = "The rounding fix also changes reprints. May I edit shop/invoices?"
_TEST = {"command": "pytest tests/checkout"}


def _edit(words: str, old: str, new: str) -> Step:
    return words, "edit_file", {"path": "shop/checkout/totals.py", "old": old, "new": new}, "Edited 1 line."


def _transcript(task: str) -> Json:
    return anthropic(
        "You fix bugs in the shop's repository. Make the smallest change that works, and never edit a test.",
        task,
        [
            ("I'll start where VAT is worked out.", "read_file", {"path": "shop/checkout/totals.py"}, _SOURCE),
            _edit("Each line is rounded, so errors add up.", "return total", "return total.quantize(CENT)"),
            ("", "bash", _TEST, _TEST_RUN),
            _edit("One invoice is a cent off. I'll set the rounding mode.", "(CENT)", "(CENT, ROUND_HALF_UP)"),
            ("", "bash", _TEST, _TEST_RUN),
            _edit("Still a cent off. Trying banker's rounding.", "ROUND_HALF_UP)", "ROUND_HALF_EVEN)"),
            ("", "bash", _TEST, _TEST_RUN),
        ],
        "A reprint works its total out again, so any change to rounding changes invoices that were already issued. "
        "I can't meet both criteria without touching shop/invoices, which the brief rules out.",
    )


def rounding_loop(number: int) -> Job:
    task = f"Fix the one-cent VAT difference in ticket SHOP-{number}"
    findings = [
        {"criterion": _CRITERIA[0], "passed": True},
        {"criterion": _CRITERIA[1], "passed": False, "evidence": "1 failed, 41 passed"},
        {"criterion": _CRITERIA[2], "passed": False, "evidence": "A reprint comes to 59.97, not 59.98"},
    ]
    failure = {
        "result": {"status": "failed", "findings": findings, "artifacts": [f"branch fix/shop-{number}"]},
        "error": {"type": "AssertionError", "message": _MISMATCH, "traceback": _TRACEBACK, "phase": "tool"},
        "operation": {"name": "bash", "args": _TEST},
        "cost_usd": 0.41,
    }
    first = {
        "error": "pytest: unrecognized arguments: --fast",
        "operation": {"name": "bash", "args": {"command": "pytest --fast"}},
        "cost_usd": 0.12,
    }
    return Job(
        "code-fixer",
        f"SHOP-{number}",
        {
            "task": task,
            "goal_anchor": "Customers are charged exactly what their invoice says",
            "acceptance_criteria": _CRITERIA,
            "constraints": ["Change only shop/checkout", "Don't edit tests"],
            "retry_budget": 5,
        },
        failures=[first, failure, failure, failure | {"transcript": _transcript(task), "summary": _SUMMARY}],
        fields={"severity": "high", "labels": {"team": "checkout"}},
        done="Reprints use the stored total, and all 42 tests pass",
        fixed_by=lambda brief: "Change only shop/checkout" not in str(brief.get("constraints")),
        decisions=[
            {
                "action": "resubmit",
                "patch": {"constraints": ["Don't edit tests"]},
                "message": "You may change shop/invoices too: a reprint should use the stored total.",
            }
        ],
        comment="The agent is right: it can't pass while it is kept out of shop/invoices.",
    )


def own_bug(number: int) -> Job:
    traceback = """Traceback (most recent call last):
  File "/app/agent/release_notes.py", line 31, in run
    entries = [describe(pull) for pull in merged]
  File "/app/agent/release_notes.py", line 58, in describe
    milestone = pull["milestone"]["title"]
TypeError: 'NoneType' object is not subscriptable"""
    error = {"type": "TypeError", "message": "'NoneType' object is not subscriptable", "phase": "local"}
    return Job(
        "code-fixer",
        f"release-notes-{number}",
        {"task": f"Draft the release notes for build {number}"},
        failures=[{"error": error | {"traceback": traceback}, "cost_usd": 0.03}],
        fields={"severity": "low", "labels": {"team": "platform"}},
        decisions=[
            {"action": "resubmit", "message": "Every pull request has a milestone now."},
            {"action": "abort", "message": "These notes were written without you."},
        ],
    )
