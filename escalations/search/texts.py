"""The text by which an escalation is found: masked, and bounded whatever its agent sent."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from escalations.lib.json.codec import as_text
from escalations.lib.redaction import redact, redact_text
from escalations.models import Attempt, Escalation, Kind, State
from escalations.models.escalations import Comment

_BRIEF = 20_000
_TEXT = 6_000
_ATTEMPTS = 24_000  # Shared by those that are read whole.
_WHOLE_ATTEMPTS = 12
_HEADLINES = 16_000
_COMMENTS = 40_000
_AT_ONCE = 25  # Rows, as each can be megabytes long.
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


class _Tried(NamedTuple):
    pk: int
    escalation_id: int | None
    headline: str
    signature: str


def texts_of(ids: Collection[int]) -> dict[int, Texts]:
    """In a fixed number of queries."""
    texts: dict[int, Texts] = {}
    failures = set()
    for row in Escalation.objects.filter(pk__in=ids).values(*_COLUMNS).iterator(_AT_ONCE):
        texts[row["pk"]] = _own_texts(row)
        if row["kind"] == Kind.FAILURE:
            failures.add(row["pk"])
    _add_attempts(texts, failures)
    comments = defaultdict(list)
    for pk, text in Comment.objects.filter(escalation__in=texts).order_by("pk").values_list("escalation", "text"):
        comments[pk].append(text)
    for pk, written in comments.items():
        texts[pk].notes += _passages("Comment", written, _COMMENTS)
    return texts


def _own_texts(row: dict[str, Any]) -> Texts:
    """What was stored whole is masked here. The rest was redacted on arrival."""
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


def _add_attempts(texts: dict[int, Texts], failures: set[int]) -> None:
    """The first and the latest of the attempts that differ are read whole; of the rest, the headline."""
    whole: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for pk, attempts in _attempts_of(texts, failures).items():
        distinct = list({(each.headline, each.signature): each for each in attempts}.values())
        chosen = {each.pk for each in [attempts[0], *distinct[-_WHOLE_ATTEMPTS:], attempts[-1]]}
        for attempt in chosen:
            whole[attempt].append((pk, _ATTEMPTS // len(chosen)))
        texts[pk].shared += _passages("Error", [each.headline for each in distinct], _HEADLINES)
    rows = Attempt.objects.filter(pk__in=whole).order_by("-pk").values_list("pk", "error", "operation", "result")
    for attempt, error, operation, result in rows.iterator(_AT_ONCE):
        for pk, room in whole[attempt]:
            texts[pk].shared += _passages("Error", error, room)
            texts[pk].shared += _passages("Operation", operation, room // 4)
            texts[pk].shared += _passages("Result", result and redact(result), room // 2)


def _attempts_of(ids: Collection[int], failures: set[int]) -> dict[int, list[_Tried]]:
    """Those that opened or joined each, and for a failure those of the same round that led up to it."""
    tasks = Escalation.objects.filter(pk__in=ids).values("task")
    attempts = Attempt.objects.filter(task__in=tasks)
    rounds = attempts.filter(escalation__in=ids).values("round")
    by_round = defaultdict(list)
    for task, round, *tried in (
        attempts.filter(round__in=rounds)
        .order_by("task", "number")
        .values_list("task", "round", "pk", "escalation", "headline", "signature")
    ):
        by_round[task, round].append(_Tried._make(tried))
    found = {}
    for tries in by_round.values():
        for pk in {each.escalation_id for each in tries}:
            if pk is not None and pk in ids:
                found[pk] = tries if pk in failures else [each for each in tries if each.escalation_id == pk]
    return found


def _passages(place: str, value: Any, room: int) -> list[Passage]:
    """Short strings stay whole and long ones keep both ends, so one huge value crowds out nothing."""
    if not value:
        return []
    strings = list(dict.fromkeys(_strings(value)))
    if sum(map(len, strings)) <= room:
        return [Passage(place, text) for text in strings]
    if len(strings) > (most := max(room // 16, 2)):
        strings = strings[: most // 2] + strings[-most // 2 :]
    longest = room
    for left, length in zip(range(len(strings), 0, -1), sorted(map(len, strings)), strict=True):
        if length * left > room:
            longest = room // left
            break
        room -= length
    return [Passage(place, _ends(text, longest)) for text in strings]


def _strings(value: Any, key: str = "", depth: int = 0) -> Iterator[str]:
    """A key goes with its value, except at the top: there every brief has the same few, such as `task`."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _strings(item, f"{name}: " if depth else "", depth + 1)
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item, key, depth)
    elif value is not None:
        yield key + as_text(value)


def _ends(text: str, length: int) -> str:
    half = max(length // 2, 1)
    return text if len(text) <= length else f"{text[:half]} … {text[-half:]}"
