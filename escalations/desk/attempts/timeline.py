"""What changed from one attempt to the next."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from os.path import commonprefix
from typing import Any

from escalations.desk.attempts.details import ABRIDGED, USUAL, Details
from escalations.desk.queries import tasks
from escalations.lib.json import codec, diff
from escalations.lib.redaction import redact, redact_text
from escalations.lib.text import one_line
from escalations.models import Attempt, Decision, Task
from escalations.transcripts.text import clean

_MOST = 6
_WIDTH = 110

PAGE_SIZE = 8
MOST_ATTEMPTS = 2000
_MOST_DECISIONS = 12
_SAME = ("round", "fingerprint", "failure_type", "result_digest", "operation_digest", "evidence_digest")

Run = list[dict[str, Any]]


@dataclass(frozen=True, slots=True)
class Change:
    """`before` is empty for what was added, and `after` for what was removed."""

    path: str
    before: str
    after: str


def changes_between(earlier: Attempt, later: Attempt) -> tuple[list[Change], bool]:
    """The first few changes in what the agent was asked and what it did, and whether there are more."""
    before, after = _inputs(earlier), _inputs(later)
    if earlier.brief_id == later.brief_id or before["brief"] == after["brief"]:
        del before["brief"], after["brief"]
    if None in (earlier.operation, later.operation):  # An agent seldom names the operation of a successful attempt.
        del before["operation"], after["operation"]
    found = list(islice(diff.differences(redact(before), redact(after), serialise=codec.dumps), _MOST + 1))
    return [_summarise(*difference) for difference in found[:_MOST]], len(found) > _MOST


def _inputs(attempt: Attempt) -> dict[str, Any]:
    return {"brief": _without_bookkeeping(attempt.brief.content), "operation": attempt.operation}


def _without_bookkeeping(brief: dict[str, Any]) -> dict[str, Any]:
    """Triage writes these on every retry, so they are no news."""
    brief = {key: value for key, value in brief.items() if key != "retry_count"}
    context = brief.get("context")
    if isinstance(context, dict):
        context = {key: value for key, value in context.items() if key != "_previous_failure"}
        context = context["_original"] if context.keys() == {"_original"} else context
    return brief | {"context": context or {}}


def _summarise(path: str, before: Any, after: Any) -> Change:
    """Fit a difference on one line. Of two lists, show only the items that were removed and added."""
    old, new = ("" if value is diff.ABSENT else codec.dumps(value) for value in (before, after))
    if isinstance(before, list) and isinstance(after, list):
        old_items, new_items = (dict.fromkeys(map(codec.dumps, items)) for items in (before, after))
        if old_items != new_items:
            old = ", ".join(item for item in old_items if item not in new_items)
            new = ", ".join(item for item in new_items if item not in old_items)
    # Long values with a common prefix are shown from just before they differ.
    shared = len(commonprefix([old, new]))  # noqa: RUF071 (text, not paths)
    start = shared - 20 if max(len(old), len(new)) > _WIDTH and shared > 40 else 0
    return Change(_line(path, 0), _line(old, start), _line(new, start))


def _line(text: str, start: int) -> str:
    return ("…" if start else "") + one_line(clean(text[start : start + 1000]), _WIDTH)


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
    runs = list(islice(_runs(tasks.attempt_outlines(task, last, MOST_ATTEMPTS)), PAGE_SIZE))[::-1]
    if not runs:
        return Timeline([], 0, 0)
    first, last = runs[0][0]["number"], runs[-1][-1]["number"]
    ends = [run[-1]["number"] for run in runs]
    starts = [max(1, first - 1), *ends[:-1]]
    attempts = tasks.whole_attempts(task, {*starts, *ends})
    transcripts = tasks.transcript_ids(task, ends)
    decisions = tasks.decisions_after(task, first, last, _MOST_DECISIONS)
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
