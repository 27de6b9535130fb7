"""Pictures and diffs for the tests, and ways to put a value on a page."""

import base64
import random
import struct
import zlib

from tests.support.callers import case_path

GIT_DIFF = """\
diff --git a/billing/rounding.py b/billing/rounding.py
index 3b18e51..a9c2d04 100644
--- a/billing/rounding.py
+++ b/billing/rounding.py
@@ -12,4 +12,5 @@ def invoice_total(lines):
     subtotal = sum(line.amount for line in lines)
-    return round(subtotal * (1 + TAX_RATE), 2)
+    total = subtotal * (1 + TAX_RATE)
+    return total.quantize(Decimal("0.01"), rounding=ROUND_HALF_EVEN)

 def refund(invoice):
diff --git a/tests/test_rounding.py b/tests/test_rounding.py
new file mode 100644
index 0000000..5d1f3aa
--- /dev/null
+++ b/tests/test_rounding.py
@@ -0,0 +1,2 @@
+def test_half_a_cent_rounds_to_even():
+    assert invoice_total([Line(Decimal("0.125"))]) == Decimal("0.12")
diff --git a/billing/legacy.py b/billing/legacy.py
deleted file mode 100644
index 77aa01c..0000000
--- a/billing/legacy.py
+++ /dev/null
@@ -1,2 +0,0 @@
-def round_up(amount):
-    return math.ceil(amount * 100) / 100
"""


def png(size=300, seed=0, holding=b""):
    """A valid picture of one pixel, padded with a comment of random bytes. `holding` starts on a base64 boundary."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0))
    padding = chunk(b"coMm", b"." + holding + random.Random(seed).randbytes(size))
    return header + padding + chunk(b"IDAT", zlib.compress(b"\0\x80")) + chunk(b"IEND", b"")


def encoded(data):
    return base64.b64encode(data).decode()


def data_url(data):
    return f"data:image/png;base64,{encoded(data)}"


def case_with(agent, operator, **report):
    return operator.page(case_path(agent.escalate(**{"error": None} | report)))


def result_with(agent, operator, **fields):
    """The part of a case that shows a result with these fields."""
    return case_with(agent, operator, result={"status": "failed", **fields}).css_first(".attempt-facts")


def question(agent, operator, text):
    return case_with(agent, operator, kind="question", question=text).css_first(".case-lead")


def ask(agent, args):
    return agent.escalate(kind="approval", error=None, brief={"task": "Fix it", "call": {"name": "run", "args": args}})


def approval_with(agent, operator, **args):
    return operator.page(case_path(ask(agent, args)))


def texts(node, selector):
    return [" ".join(each.text().split()) for each in node.css(selector)]
