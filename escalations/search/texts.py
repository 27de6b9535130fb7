"""Collects an escalation's searchable text, masked and limited in size."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Max, Min

from escalations.lib.json.codec import as_text
from escalations.lib.pictures import label_pictures
from escalations.lib.redaction import redact, redact_text
from escalations.models import Attempt, Escalation, FollowUp, Kind, State
from escalations.models.escalations import Comment

_BRIEF = 20_000
_TEXT = 6_000
_ATTEMPTS = 24_000  # Shared by the attempts that are indexed in full.
_FULL_ATTEMPTS = 12
_HEADLINES = 16_000
_COMMENTS = 40_000
_CHUNK_SIZE = 25  # A row can be megabytes long.
_COLUMNS = (
    *("pk", "public_id", "kind", "state", "created_at", "summary", "question", "labels"),
    *("task__name", "brief__content"),
    *(f"decision__{name}" for name in ("message", "note", "result", "handoff", "brief__content")),
)


class Passage(NamedTuple):
    place: str
    text: str


@dataclass(slots=True)
class Texts:
    opened_at: datetime
    shared: list[Passage]
    notes: list[Passage]


class _AttemptRow(NamedTuple):
    pk: int
    escalation_id: int | None
    headline: str
    signature: str


def load_texts(ids: Collection[int], before_row: Callable[[], None] = lambda: None) -> dict[int, Texts]:
    """Load the texts by escalation id, in a fixed number of queries. `before_row` may pause the work, or raise."""
    texts: dict[int, Texts] = {}
    failures = set()
    for row in Escalation.objects.filter(pk__in=ids).values(*_COLUMNS).iterator(_CHUNK_SIZE):
        before_row()
        texts[row["pk"]] = _own_texts(row)
        if row["kind"] == Kind.FAILURE:
            failures.add(row["pk"])
    _add_attempts(texts, failures, before_row)
    _add_follow_ups(texts, before_row)
    comments = defaultdict(list)
    for pk, text in Comment.objects.filter(escalation__in=texts).order_by("pk").values_list("escalation", "text"):
        comments[pk].append(text)
    for pk, comment_texts in comments.items():
        texts[pk].notes += _passages("Comment", comment_texts, _COMMENTS)
    return texts


def _own_texts(row: dict[str, Any]) -> Texts:
    """Briefs and results are stored unmasked, so they are masked here. The rest was redacted on arrival."""
    shared = _passages("Summary", row["summary"], _TEXT)
    shared += [Passage("Task", row["task__name"]), Passage("Id", row["public_id"])]
    shared += _passages("Question", row["question"], _TEXT)
    shared += _passages("Label", row["labels"] and {"labels": row["labels"]}, _TEXT)
    shared += _passages("Brief", redact(row["brief__content"]), _BRIEF)
    if row["state"] == State.DECIDED:
        given = {"result": row["decision__result"], "handoff": row["decision__handoff"]}
        shared += _passages("Message", redact_text(row["decision__message"]), _TEXT)
        shared += _passages("Result", redact(given), _TEXT)
        if row["decision__brief__content"] != row["brief__content"]:
            shared += _passages("Amended brief", redact(row["decision__brief__content"]), _BRIEF)
    return Texts(row["created_at"], shared, _passages("Note", row["decision__note"], _TEXT))


def _add_attempts(texts: dict[int, Texts], failures: set[int], before_row: Callable[[], None]) -> None:
    """Add the first attempt and the latest distinct ones in full, and the headlines of the rest."""
    in_full: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for pk, attempts in _load_attempts(texts, failures).items():
        distinct = list({(row.headline, row.signature): row for row in attempts}.values())
        chosen = {row.pk for row in [attempts[0], *distinct[-_FULL_ATTEMPTS:], attempts[-1]]}
        for attempt in chosen:
            in_full[attempt].append((pk, _ATTEMPTS // len(chosen)))
        texts[pk].shared += _passages("Error", [row.headline for row in distinct], _HEADLINES)
    rows = Attempt.objects.filter(pk__in=in_full).order_by("-pk").values_list("pk", "error", "operation", "result")
    for attempt, error, operation, result in rows.iterator(_CHUNK_SIZE):
        before_row()
        for pk, limit in in_full[attempt]:
            texts[pk].shared += _passages("Error", error, limit)
            texts[pk].shared += _passages("Operation", operation, limit // 4)
            texts[pk].shared += _passages("Result", result and redact(result), limit // 2)


def _add_follow_ups(texts: dict[int, Texts], before_row: Callable[[], None]) -> None:
    """Add the questions of later reports, and the latest brief."""
    follow_ups = FollowUp.objects.filter(escalation__in=texts)
    asked = follow_ups.exclude(question="").values_list("escalation", "question").annotate(first=Min("pk"))
    questions = defaultdict(list)
    for pk, question, _ in asked.order_by("first").iterator(_CHUNK_SIZE):
        questions[pk].append(_keep_ends(label_pictures(question), _TEXT))
    latest = FollowUp.objects.filter(pk__in=follow_ups.values("escalation").annotate(last=Max("pk")).values("last"))
    for pk, brief in latest.values_list("escalation", "brief__content").iterator(_CHUNK_SIZE):
        before_row()
        texts[pk].shared += _passages("Later question", questions[pk], _TEXT)
        texts[pk].shared += _passages("Latest brief", redact(brief), _BRIEF)


def _load_attempts(ids: Collection[int], failures: set[int]) -> dict[int, list[_AttemptRow]]:
    """The attempts that opened or joined each escalation and, for a failure, the rest of their round."""
    tasks = Escalation.objects.filter(pk__in=ids).values("task")
    attempts = Attempt.objects.filter(task__in=tasks)
    rounds = attempts.filter(escalation__in=ids).values("round")
    by_round = defaultdict(list)
    for task, round, *columns in (
        attempts.filter(round__in=rounds)
        .order_by("task", "number")
        .values_list("task", "round", "pk", "escalation", "headline", "signature")
    ):
        by_round[task, round].append(_AttemptRow._make(columns))
    found = {}
    for rows in by_round.values():
        for pk in {row.escalation_id for row in rows}:
            if pk is not None and pk in ids:
                found[pk] = rows if pk in failures else [row for row in rows if row.escalation_id == pk]
    return found


def _passages(place: str, value: Any, limit: int) -> list[Passage]:
    """Fit a value's strings into `limit`. Long ones keep both ends, so that a huge one displaces no other."""
    if not value:
        return []
    strings = list(dict.fromkeys(_strings(value)))
    if sum(map(len, strings)) <= limit:
        return [Passage(place, text) for text in strings]
    if len(strings) > (max_count := max(limit // 16, 2)):
        strings = strings[: max_count // 2] + strings[-max_count // 2 :]
    longest = limit
    for left, length in zip(range(len(strings), 0, -1), sorted(map(len, strings)), strict=True):
        if length * left > limit:
            longest = limit // left
            break
        limit -= length
    return [Passage(place, _keep_ends(text, longest)) for text in strings]


def _strings(value: Any, key: str = "", depth: int = 0) -> Iterator[str]:
    """Yield each leaf with its key, except top-level keys such as `task`, which every brief has."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _strings(item, f"{name}: " if depth else "", depth + 1)
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item, key, depth)
    elif value is not None:
        yield key + label_pictures(as_text(value))


def _keep_ends(text: str, length: int) -> str:
    half = max(length // 2, 1)
    return text if len(text) <= length else f"{text[:half]} … {text[-half:]}"
