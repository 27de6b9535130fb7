"""Errors and their classes, model-labelled from the cause of each.

`provoked.jsonl` and `programs.jsonl` hold the output of real programs and SDKs run against local servers and files; the
mock servers' messages were written for the set. `written.jsonl` holds deliberately misleading errors, and
`reworded.jsonl` mostly rewordings of a few errors. The tables were tuned on all four, and most errors that are still
misclassified were left out, so the corpus catches regressions but doesn't measure accuracy.
"""

import json
from pathlib import Path

FILES = sorted(Path(__file__).parent.glob("*.jsonl"))


def read(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines() if line.strip()]
