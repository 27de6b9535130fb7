"""CPU time of triage by text size: `python -m tests.benchmarks.triage`."""

import itertools
import json
import statistics
import time

from escalations.triage import assess, judge
from escalations.triage.types import AttemptInput, EarlierFailure, Limits, Round

FRAME = '  File "/srv/agent/tools/ledger.py", line {n}, in fetch_page\n    return session.get(url, timeout=30).json()\n'
PROSE = "The upstream service gave an answer for request req_{n}a9f3c that we could not use after 1.{n}s. "
SERIAL = itertools.count()


def filler(template, size):
    """Generate unique text, so that caching can't improve the result."""
    return "".join(template.format(n=next(SERIAL)) for _ in range(size // len(template) + 1))[:size]


def traceback(size):
    frames = filler(FRAME, size).rpartition("  File")[0]
    return {"error": {"message": f"Traceback (most recent call last):\n{frames}KeyError: 'amount'"}}


SHAPES = {
    "traceback": traceback,
    "rate limit": lambda size: {"error": {"message": "Error code: 429 - Rate limit reached. " + filler(PROSE, size)}},
    "unclear prose": lambda size: {"error": {"message": filler(PROSE, size)}},
    "one long word": lambda size: {"error": {"message": filler("a{n}", size)}},
    "partial result": lambda size: {"result": {"status": "partial", "completed": filler(PROSE, size).split(". ")}},
    "blocked result": lambda size: {"result": {"status": "blocked", "reason": filler(PROSE, size)}},
}


def milliseconds(shape, size, runs):
    """The median CPU time to assess and judge a report, late in a round so that the loop check has work to do."""
    round = Round(tuple(EarlierFailure("fetch", f"signature {n}") for n in range(6)))
    times = []
    for _ in range(runs):
        report = AttemptInput(
            {"task": "Reconcile invoices"}, operation={"name": "fetch"}, retry_budget=8, **shape(size)
        )
        assert len(json.dumps([report.error, report.result])) > size * 0.9
        started = time.process_time()
        judge(report, assess(report), round, Limits())
        times.append(time.process_time() - started)
    return statistics.median(times) * 1000


def main():
    sizes = {2_000: 300, 20_000: 30, 200_000: 5, 2_000_000: 3}
    print(f"{'Median CPU ms':<16}" + "".join(f"{size // 1000:>8,} KB" for size in sizes))
    for name, shape in SHAPES.items():
        print(f"{name:<16}" + "".join(f"{milliseconds(shape, size, runs):>11.3f}" for size, runs in sizes.items()))


if __name__ == "__main__":
    main()
