"""A task's attempts as a timeline, with what changed from one to the next."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby, islice, starmap
from operator import itemgetter
from os.path import commonprefix
from typing import Any

from escalations.cases.bookkeeping import without_bookkeeping
from escalations.desk.attempts.details import COLLAPSED, EXPANDED, Details, described_operation
from escalations.desk.queries import tasks
from escalations.lib.json import codec, diff
from escalations.lib.placeholders import Placeholders
from escalations.lib.redaction import redact, redact_text
from escalations.lib.text import one_line
from escalations.models import Attempt, Decision, Task
from escalations.transcripts.text import clean

_PAGE_SIZE = 8
_MAX_ATTEMPTS = 2000
_MAX_DECISIONS = 12
_MAX_CHANGES = 6
_WIDTH = 110
# Consecutive attempts that match in these fields share one entry.
_GROUP_BY = ("round", "fingerprint", "failure_type", "result_digest", "operation_digest", "evidence_digest")

# A path, the old text (empty if added) and the new text (empty if removed).
Change = tuple[str, str, str]


def _changes(earlier: Attempt, later: Attempt) -> Iterator[Change]:
    before = {"brief": without_bookkeeping(earlier.brief.content), "operation": described_operation(earlier)}
    after = {"brief": without_bookkeeping(later.brief.content), "operation": described_operation(later)}
    if earlier.brief_id == later.brief_id or before["brief"] == after["brief"]:
        del before["brief"], after["brief"]
    if not (before["operation"] and after["operation"]):  # An agent seldom names a successful attempt's operation.
        del before["operation"], after["operation"]
    old, new = (Placeholders(redact(each)).shown for each in (before, after))
    return starmap(_summarise, diff.differences(old, new, serialise=codec.dumps))


def _summarise(path: str, before: Any, after: Any) -> Change:
    """Fit a difference on one line. Of two lists, show only the items that were removed and added."""
    old = "" if before is diff.ABSENT else codec.dumps(before)
    new = "" if after is diff.ABSENT else codec.dumps(after)
    if isinstance(before, list) and isinstance(after, list):
        old_items = dict.fromkeys(map(codec.dumps, before))
        new_items = dict.fromkeys(map(codec.dumps, after))
        if old_items != new_items:
            old = ", ".join(item for item in old_items if item not in new_items)
            new = ", ".join(item for item in new_items if item not in old_items)
    # Long values with a common prefix are shown from just before they differ.
    shared = len(commonprefix([old, new]))  # noqa: RUF071 (text, not paths)
    start = shared - 20 if max(len(old), len(new)) > _WIDTH and shared > 40 else 0
    return _line(path, 0), _line(old, start), _line(new, start)


def _line(text: str, start: int) -> str:
    return ("…" if start else "") + one_line(clean(text[start : start + 1000]), _WIDTH)


@dataclass(frozen=True, slots=True)
class Entry:
    """Consecutive identical attempts."""

    outlines: list[dict[str, Any]]
    details: Details  # Of the last of them.
    compared_with: int
    changes: list[Change]
    more_changes: bool
    decisions: list[tuple[Decision, str]]  # Those that followed, each with its masked message.
    transcript_id: int | None
    is_open: bool

    @property
    def cost(self) -> float | None:
        costs = [outline["cost_usd"] for outline in self.outlines if outline["cost_usd"] is not None]
        return sum(costs) if costs else None

    @property
    def verdicts(self) -> list[tuple[str, int]]:
        """Each verdict and its count. Identical attempts get different verdicts as the budget runs out."""
        groups = groupby(outline["verdict"] for outline in self.outlines)
        return [(verdict, len(list(group))) for verdict, group in groups if verdict][:6]


@dataclass(frozen=True, slots=True)
class Timeline:
    entries: list[Entry]
    earlier: int
    later: int
    has_earlier_decisions: bool = False


def build_timeline(task: Task, last: int, *, expand: int | None, until: datetime | None = None) -> Timeline:
    """Build the entries up to attempt `last`, with decisions up to `until`. The one with attempt `expand` is open."""
    newest_first = groupby(tasks.attempt_outlines(task, last, _MAX_ATTEMPTS), key=itemgetter(*_GROUP_BY))
    groups = [list(group)[::-1] for _, group in islice(newest_first, _PAGE_SIZE)][::-1]
    if not groups:
        return Timeline([], 0, 0)
    first = groups[0][0]["number"]
    ends = [group[-1]["number"] for group in groups]
    starts = [max(1, first - 1), *ends[:-1]]
    attempts = tasks.attempts_by_number(task, {*starts, *ends})
    transcripts = tasks.transcript_ids(task, ends)
    decisions = tasks.decisions_after(task, first, ends[-1], _MAX_DECISIONS + 1, until)
    entries = []
    for group, start, end in zip(groups, starts, ends, strict=True):
        numbers = range(group[0]["number"], end + 1)
        changes = list(islice(_changes(attempts[start], attempts[end]), _MAX_CHANGES + 1))
        followed = [decision for decision in decisions[-_MAX_DECISIONS:] if decision.last_attempt_seen in numbers]
        entry = Entry(
            outlines=group,
            details=Details(attempts[end], EXPANDED if expand in numbers else COLLAPSED),
            compared_with=start,
            changes=changes[:_MAX_CHANGES],
            more_changes=len(changes) > _MAX_CHANGES,
            decisions=[(decision, redact_text(decision.message)) for decision in followed],
            transcript_id=transcripts.get(end),
            is_open=expand in numbers,
        )
        entries.append(entry)
    return Timeline(entries, first - 1, max(0, task.attempt_count - ends[-1]), len(decisions) > _MAX_DECISIONS)
