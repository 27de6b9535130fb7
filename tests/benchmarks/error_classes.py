"""Accuracy and speed of error classification: python -m tests.benchmarks.error_classes [FILE...]

Each line of a file is {"error": "...", "class": "..."}. Without files, the project's corpus is used.
"""

import statistics
import sys
import time
from pathlib import Path

from escalations.triage.errors import diagnose
from tests.triage.errors import corpus

FLOODS = ["a", "a\n", " \n", "429 ", "'a", '{"a":', "\0", "\ud800", "a_", "Caused by: x\n", "retry in 1s "]


def milliseconds(message, runs):
    started = time.process_time()
    for _ in range(runs):
        diagnose({"message": message})
    return (time.process_time() - started) / runs * 1000


def report(path):
    rows = corpus.read(path)
    pairs = [(row["class"], diagnose({"message": row["error"]}).error_class) for row in rows]
    correct = sum(label == predicted for label, predicted in pairs)
    permanent = [predicted for label, predicted in pairs if label == "permanent"]
    times = [milliseconds(row["error"], runs=10) for row in rows]
    print(f"{path.name}: {correct} of {len(rows)} right ({correct / len(rows):.1%})")
    print(f"  ambiguous: {sum(predicted == 'ambiguous' for _, predicted in pairs)}")
    print(f"  permanent called transient: {permanent.count('transient')} of {len(permanent)}")
    print(f"  CPU ms an error: median {statistics.median(times):.2f}, slowest {max(times):.2f}")
    for row, (label, predicted) in zip(rows, pairs, strict=True):
        if label != predicted:
            print(f"  {label} called {predicted}: {row['error'][-100:]!r}")


def main():
    for path in map(Path, sys.argv[1:] or corpus.FILES):
        report(path)
    slowest = max(milliseconds(unit * (5_000_000 // len(unit)), runs=1) for unit in FLOODS)
    print(f"Slowest of {len(FLOODS)} errors of 5 MB: {slowest:.0f} CPU ms")


if __name__ == "__main__":
    main()
