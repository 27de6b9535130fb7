"""A page of a task's attempts: oldest first, with identical neighbours folded into one entry."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any

from escalations.documents.redaction import redact_text
from escalations.models import Decision, Task
from escalations.queries import timeline as queries
from escalations.web.attempts.changes import Change, changes_between
from escalations.web.attempts.details import ABRIDGED, USUAL, Details

PAGE_SIZE = 8
MOST_ATTEMPTS = 2000
_MOST_DECISIONS = 12
_SAME = ("round", "fingerprint", "failure_type", "result_digest", "operation_digest", "evidence_digest")

Run = list[dict[str, Any]]


@dataclass(frozen=True, slots=True)
class Entry:
    run: Run
    details: Details
    """Of the run's last attempt."""
    compared_with: int
    changes: list[Change]
    more_changes: bool
    decisions: list[tuple[Decision, str]]
    """Those that followed it, each with its masked message."""
    transcript_id: int | None
    is_open: bool

    @property
    def cost(self) -> float | None:
        costs = [each["cost_usd"] for each in self.run if each["cost_usd"] is not None]
        return sum(costs) if costs else None

    @property
    def verdicts(self) -> list[tuple[str, int]]:
        """Identical attempts can get different verdicts, as the budget runs out."""
        return [(name, len(list(same))) for name, same in groupby(each["verdict"] for each in self.run) if name][:6]


@dataclass(frozen=True, slots=True)
class Timeline:
    entries: list[Entry]
    earlier: int
    later: int


def build_timeline(task: Task, last: int, *, opened: int | None) -> Timeline:
    """The entries up to attempt `last`. The one that holds attempt `opened` is unfolded."""
    runs = list(islice(_runs(queries.attempt_outlines(task, last, MOST_ATTEMPTS)), PAGE_SIZE))[::-1]
    if not runs:
        return Timeline([], 0, 0)
    first, last = runs[0][0]["number"], runs[-1][-1]["number"]
    ends = [run[-1]["number"] for run in runs]
    starts = [max(1, first - 1), *ends[:-1]]
    attempts = queries.whole_attempts(task, {*starts, *ends})
    transcripts = queries.transcript_ids(task, ends)
    decisions = queries.decisions_after(task, first, last, _MOST_DECISIONS)
    entries = []
    for run, start, end in zip(runs, starts, ends, strict=True):
        numbers = range(run[0]["number"], end + 1)
        is_open = opened in numbers
        changes, more = changes_between(attempts[start], attempts[end])
        followed = [(each, redact_text(each.message)) for each in decisions if each.last_attempt_seen in numbers]
        details = Details(attempts[end], USUAL if is_open else ABRIDGED)
        entries.append(Entry(run, details, start, changes, more, followed, transcripts.get(end), is_open))
    return Timeline(entries, first - 1, max(0, task.attempt_count - last))


def _runs(newest_first: list[dict[str, Any]]) -> Iterator[Run]:
    for _, run in groupby(newest_first, key=lambda outline: [outline[name] for name in _SAME]):
        yield list(run)[::-1]
