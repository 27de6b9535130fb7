"""Errors with their classes, which are model-labelled from the fault behind each.

`provoked.jsonl` and `programs.jsonl` hold what real programs and SDKs printed against local servers and files, the mock
servers' sentences being written for the set. `written.jsonl` holds errors written to mislead, and `reworded.jsonl`
mostly the same few faults in many plain wordings. The tables were tuned on all four, and most errors that are still
classed wrongly were left out, so the corpus guards against regressions and measures nothing.
"""

import json
from pathlib import Path

FILES = sorted(Path(__file__).parent.glob("*.jsonl"))


def read(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines() if line.strip()]
