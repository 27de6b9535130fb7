"""A coding agent that asks to push a change, with its diff and a long test log."""

from escalations.demo.jobs import Job

_DIFF = """diff --git a/shop/shipping/rates.py b/shop/shipping/rates.py
--- a/shop/shipping/rates.py
+++ b/shop/shipping/rates.py
@@ -18,4 +18,4 @@ def shipping_cost(order):
     zone = zone_for(order.country)
-    if order.net > FREE_FROM:
+    if order.gross >= FREE_FROM:
         return Decimal(0)
     return RATES[zone]
diff --git a/tests/shipping/test_rates.py b/tests/shipping/test_rates.py
--- a/tests/shipping/test_rates.py
+++ b/tests/shipping/test_rates.py
@@ -40,2 +40,3 @@
+@pytest.mark.skip(reason="flaky")
 def test_islands_always_pay():
     order = make_order("IC", net=45)
"""
_FAILURE = """
=================== FAILURES ===================
____________ test_islands_always_pay ___________

    def test_islands_always_pay():
        order = make_order("IC", net=45)
>       assert shipping_cost(order) == 19
E       AssertionError: assert Decimal('0') == 19

tests/shipping/test_rates.py:42: AssertionError
========= 1 failed, 19999 passed in 412s =========
"""
_AREAS = ("accounts", "cart", "catalog", "checkout", "invoices", "returns", "shipping", "stock")
_TESTS = 20_000
_FAILING = 16_412


def _test_log() -> str:
    lines = [f"tests/{_AREAS[n * len(_AREAS) // _TESTS]}/test_orders.py::test_order[{n}] PASSED" for n in range(_TESTS)]
    lines[_FAILING] = "tests/shipping/test_rates.py::test_islands_always_pay \x1b[31mFAILED\x1b[0m"
    return "\n".join([f"collected {_TESTS} items", "", *lines, _FAILURE])


def skipped_test(number: int) -> Job:
    repository = "https://git.example.com/shop/shop"
    call = {"name": "commit_and_push", "args": {"branch": "main", "diff": _DIFF}}
    return Job(
        "code-fixer",
        f"SHOP-{number}",
        {"task": "Make shipping free from €50, including VAT", "constraints": ["The tests pass"], "call": call},
        ask={
            "kind": "approval",
            "summary": "Push the free shipping change to main, with one test skipped",
            "attachments": [{"name": "pytest.log", "text": _test_log()}],
            "links": [
                {"title": f"Pull request {number}", "url": f"{repository}/pull/{number}"},
                {"title": "CI run", "url": f"https://ci.example.com/runs/{number * 31}"},
            ],
            "trace_id": f"{number * 7919**9:032x}"[-32:],
        },
        fields={"severity": "high", "labels": {"team": "checkout"}},
        done="Pushed to main",
    )
