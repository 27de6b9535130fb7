"""What changed from one attempt to the next."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice, takewhile
from typing import Any

from escalations.desk.attempts.details import ABRIDGED, USUAL, Details
from escalations.desk.queries import tasks
from escalations.lib.json import codec
from escalations.lib.redaction import redact, redact_text
from escalations.lib.text import one_line
from escalations.models import Attempt, Decision, Task
from escalations.transcripts.text import clean

_MOST = 6
_WIDTH = 110
_ABSENT = object()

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
    found = list(islice(_compare(redact(before), redact(after), ""), _MOST + 1))
    return found[:_MOST], len(found) > _MOST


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


def _compare(before: Any, after: Any, path: str) -> Iterator[Change]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from _compare(before.get(key, _ABSENT), after.get(key, _ABSENT), f"{path}.{key}" if path else key)
    elif path == "operation" and None in (before, after):
        return  # An agent seldom names the operation of a try that went well.
    elif (old := _spell(before)) != (new := _spell(after)):
        if isinstance(before, list) and isinstance(after, list):
            old, new = _list_difference(before, after) or (old, new)
        # Long values that begin alike are shown from where they part.
        shared = sum(1 for _ in takewhile(bool, map(str.__eq__, old, new)))
        start = shared - 20 if max(len(old), len(new)) > _WIDTH and shared > 40 else 0
        yield Change(_line(path, 0), _line(old, start), _line(new, start))


def _list_difference(before: list[Any], after: list[Any]) -> tuple[str, str] | None:
    old, new = dict.fromkeys(map(_spell, before)), dict.fromkeys(map(_spell, after))
    if old.keys() == new.keys():
        return None
    return ", ".join(item for item in old if item not in new), ", ".join(item for item in new if item not in old)


def _spell(value: Any) -> str:
    return "" if value is _ABSENT else codec.dumps(value)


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
