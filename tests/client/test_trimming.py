"""Trimming an oversized report."""

import pytest

from agency_client._json import dumps
from agency_client._trimming import fit

LIMIT = 100_000
MESSAGES = [{"role": "user", "content": f"{number} " + "é" * 500} for number in range(1000)]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("transcript", MESSAGES),
        ("transcript", {"model": "m", "messages": MESSAGES}),
        ("transcript", "\x00" * 200_000),
        ("transcript", [{"role": "tool", "content": "x" * 1_000_000}]),
        ("transcript", [{"role": "tool", "content": list(range(100_000))}]),
        ("result", {**{str(number): number for number in range(50_000)}, "status": "done"}),
        ("error", "x" * 200_000),
        ("attempts", [{"error": "x"}] * 501),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else type(value).__name__,
)
def test_the_report_fits_and_names_what_was_trimmed(name, value):
    report, warnings = fit({"brief": {"task": "x" * 30_000}, name: value}, LIMIT)
    assert len(dumps(report)) <= LIMIT
    assert report["brief"] == {"task": "x" * 30_000}
    assert [warning.split(":")[0] for warning in warnings] == [name]
    assert name != "result" or report["result"]["status"] == "done"


def test_the_start_and_end_are_kept_and_the_gap_is_counted():
    kept = fit({"transcript": MESSAGES}, LIMIT)[0]["transcript"]
    assert (kept[:2], kept[3:]) == (MESSAGES[:2], MESSAGES[3 - len(kept) :])
    assert kept[2]["content"].startswith(f"[{1001 - len(kept)} messages trimmed")
    assert len(dumps(kept)) > LIMIT * 0.95


def test_a_report_that_fits_is_left_alone():
    assert fit({"transcript": MESSAGES[:10]}, LIMIT) == ({"transcript": MESSAGES[:10]}, [])
