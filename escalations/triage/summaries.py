"""Summaries that someone woken at night can act on."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from escalations.lib.text import one_line, storable
from escalations.triage.formatting import count, quote, sentence
from escalations.triage.reasons import REASONS, advice_for
from escalations.triage.results import SALVAGEABLE
from escalations.triage.situation import Situation
from escalations.triage.types import Assessment, AttemptInput, EarlierFailure, Limits, Round, Summary

LINE_LENGTH = 200
SHORTEST_TASK = 70
NAMES_LISTED = 3
_LABELS = {
    "goal": "Goal",
    "task": "Task",
    "question": "Asks",
    "call": "Wants to call",
    "stopped_by": "What stopped it",
    "tried": "Tried",
    "salvaged": "Salvaged",
    "advice": "What probably helps",
}

# With these reasons the error's own advice ("wait and retry", say) would be beside the point, or dangerous.
REASON_OUTWEIGHS_ERROR = ("unsafe_retry", "spend_cap", "long_wait", "low_confidence", "local_bug")


def summarise(
    attempt: AttemptInput,
    assessment: Assessment,
    round: Round,
    *,
    reason: str,
    kind: str = "failure",
    question: str = "",
) -> Summary:
    """Summarise an escalation as one line, as a few lines and as separate facts, with secrets masked."""
    task = quote(attempt.brief.get("task") or attempt.brief.get("goal"), 300)
    goal = quote(attempt.brief.get("goal_anchor") or attempt.brief.get("goal"), 300) or task
    question = quote(question, 600)
    parts = {"goal": goal, "task": "" if task == goal else task, "question": question}
    if kind == "approval":
        parts["call"] = _call(attempt.brief.get("call"))
        lead = f"Approve {one_line(parts['call'], 120)}"
        line = one_line(f"{lead}? {question or task}", LINE_LENGTH)
        title = lead.partition("(")[0]
        subtitle = line.removeprefix(f"{lead}? ")
    elif kind == "question":
        line, title, subtitle = _line(task, question or "The agent has a question")
    else:
        tries = _tries(assessment, round)
        stopped_by = _what_stopped_it(attempt, assessment, tries, reason)
        line, title, subtitle = _line(task, stopped_by or question or "The agent asked for a decision", len(tries))
        parts |= {
            "stopped_by": stopped_by,
            "tried": _what_was_tried(tries, round.cost_usd + (attempt.cost_usd or 0)),
            "salvaged": _salvaged(attempt.result or {}),
            "advice": (_caution(attempt, assessment, reason) + _advice(assessment, reason)).strip(),
        }
    parts = {name: sentence(text) for name, text in parts.items() if text}
    detail = "\n".join(f"{_LABELS[name]}: {text}" for name, text in parts.items())
    # The case shows the reason's label just above this.
    label = REASONS.get(reason, reason)
    stopped_by = parts.get("stopped_by", "").removeprefix(f"{label}. ").removeprefix(f"{label}: ").removesuffix(".")
    facts = parts | {"title": title, "subtitle": subtitle, "stopped_by": stopped_by, "question": "", "call": ""}
    return Summary(line, detail, {name: storable(text) for name, text in facts.items() if text})


def _line(task: str, trouble: str, tries: int = 0) -> tuple[str, str, str]:
    """Return the line, and its two halves as clipped. Each takes the room that the other leaves."""
    tail = f" ({tries:,} attempts)" if tries > 1 else ""
    room = LINE_LENGTH - len(tail) - len(" — ")
    task = one_line(task, max(SHORTEST_TASK, room - len(trouble)))
    trouble = one_line(trouble, room - len(task))
    return " — ".join(filter(None, [task, trouble])) + tail, task, trouble


def _call(call: Any) -> str:
    if not isinstance(call, Mapping):
        return quote(call, 400)
    args = call.get("args")
    return f"{quote(call.get('name'), 80)}({quote(args, 400) if args else ''})"


def _tries(assessment: Assessment, round: Round) -> list[EarlierFailure]:
    latest = EarlierFailure(assessment.operation_name, assessment.signature, assessment.headline)
    return [*round.failures, latest] if assessment.failed else list(round.failures)


def _what_stopped_it(attempt: AttemptInput, assessment: Assessment, tries: list[EarlierFailure], reason: str) -> str:
    trouble = assessment.headline
    if assessment.failure_type is None:
        trouble = tries[-1].headline if tries else ""
    if reason == "spend_cap":
        return _both("Over the spending limit", trouble)
    if reason == "low_confidence" and attempt.confidence is not None:
        return _both(f"Only {attempt.confidence:.0%} confident", trouble)
    if reason == "unsafe_retry":
        return _both(f"{one_line(assessment.operation_name, 60) or 'A write'} may have taken effect", trouble)
    if reason == "loop":
        return _both("Going in circles", trouble)
    return trouble


def _both(first: str, second: str) -> str:
    return f"{first}. {second}" if second else first


def _what_was_tried(tries: list[EarlierFailure], cost_usd: float) -> str:
    parts = list(_history(tries)) if tries else []
    if cost_usd >= 0.005:
        parts.append(f"${cost_usd:,.2f} spent")
    return " ".join(map(sentence, parts))


def _history(tries: list[EarlierFailure]) -> Iterator[str]:
    total = count(len(tries), "failed attempt", "failed attempts")
    names = Counter(one_line(failure.operation_name, 60) for failure in tries if failure.operation_name)
    if list(names.values()) == [len(tries)]:
        yield f"{total} at {next(iter(names))}"
    elif names:
        listed = ", ".join(f"{name} ×{times}" for name, times in names.most_common(NAMES_LISTED))
        yield f"{total} ({listed}{', …' if len(names) > NAMES_LISTED else ''})"
    else:
        yield total
    first, last = tries[0], tries[-1]
    if len(tries) > 1 and all(_alike(failure, last) for failure in tries):
        yield "Each ended the same way"
    elif first.headline and not _alike(first, last):
        yield f"The first ended with: {one_line(first.headline, 160)}"


def _alike(one: EarlierFailure, other: EarlierFailure) -> bool:
    if one.signature and other.signature:
        return one.signature == other.signature
    return bool(one.headline) and one.headline == other.headline


def _salvaged(result: Mapping[str, Any]) -> str:
    return ". ".join(f"{key} {quote(result[key], 160)}" for key in SALVAGEABLE if result.get(key))


def _caution(attempt: AttemptInput, assessment: Assessment, reason: str) -> str:
    """An unsafe write can escalate for another reason, and the advice must not then invite a blind retry."""
    situation = Situation(attempt, assessment, Round(), Limits())
    if reason == "unsafe_retry" or situation.error_class == "permanent" or assessment.failure_type is None:
        return ""
    return (
        "First check whether the operation took effect: a retry could do it twice. " if situation.unsafe_write else ""
    )


def _advice(assessment: Assessment, reason: str) -> str:
    diagnosis = assessment.diagnosis
    if reason == "long_wait" and diagnosis and diagnosis.wait_seconds:
        return f"The error asks for a wait of {_duration(diagnosis.wait_seconds)}. {advice_for(reason)}"
    if diagnosis and diagnosis.advice and reason not in REASON_OUTWEIGHS_ERROR:
        return diagnosis.advice
    return advice_for("blocked" if assessment.failure_type == "blocked" and reason == "requested" else reason)


def _duration(seconds: float) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    if hours >= 48:
        return f"{round(hours / 24):,} days"
    return f"{hours} h {minutes} min" if minutes else f"{hours} h"
