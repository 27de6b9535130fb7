"""Reads the body of either agent POST."""

import re
import secrets
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from escalations.cases.briefs import NEEDS_GOAL, goal_of, parse_count
from escalations.intake.parsing.attempts import ATTEMPT_FIELDS, parse_attempt
from escalations.intake.parsing.requests import REQUEST_FIELDS, DecisionRequest, parse_deadline, parse_request
from escalations.lib.json.codec import as_text
from escalations.lib.json.fields import Fields
from escalations.lib.redaction import mask_echoes, redact, redact_id, redact_text, secrets_in
from escalations.lib.text import clip, storable
from escalations.triage.types import AttemptInput

SEVERITIES = ("low", "normal", "high", "critical")
MAX_EARLIER_ATTEMPTS = 500
MAX_LABELS = 50
MAX_SUMMARY = 4_000
MAX_QUESTION = 20_000

_REPORT_FIELDS = frozenset(
    ("task_id", "brief", "transcript", "severity", "labels", "summary", "timeout_seconds", "on_timeout")
).union(ATTEMPT_FIELDS)
_TASK_ID = re.compile("[^\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]{1,200}")
_MAX_NAMED = 20


@dataclass(frozen=True, slots=True)
class EarlierAttempt:
    attempt: AttemptInput
    at: datetime | None


@dataclass(frozen=True, slots=True)
class Report:
    """A report with all that came with it."""

    task_name: str
    attempt: AttemptInput
    request: DecisionRequest = field(default_factory=DecisionRequest)
    question: str = ""
    earlier: tuple[EarlierAttempt, ...] = ()
    transcript: Any = None
    severity: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    summary: str = ""
    timeout_seconds: float | None = None
    on_timeout: dict[str, Any] | None = None
    extra: dict[str, Any] = field(default_factory=dict)
    """Fields that Agency doesn't know."""
    warnings: tuple[str, ...] = ()

    @property
    def is_attempt(self) -> bool:
        """A bare question tells of no try, and nor does a report that only wraps its earlier attempts."""
        told = any(getattr(self.attempt, name) is not None for name in ATTEMPT_FIELDS if name != "evidence")
        return told or bool(self.attempt.evidence) or (self.request.kind == "failure" and not self.earlier)


def parse_escalation_report(body: Any) -> Report:
    return _read(Fields(body), escalating=True)


def parse_attempt_report(body: Any) -> Report:
    return _read(Fields(body), escalating=False)


def _read(fields: Fields, *, escalating: bool) -> Report:
    brief = _read_brief(fields)
    budget, count = parse_count(brief, "retry_budget", 3), parse_count(brief, "retry_count", 0)
    request = parse_request(fields, brief) if escalating else DecisionRequest()
    timeout_seconds, on_timeout = parse_deadline(fields, request)
    extra = _read_extra(fields, _REPORT_FIELDS | REQUEST_FIELDS if escalating else _REPORT_FIELDS)
    report = Report(
        task_name=_read_task_name(fields, brief, required=not escalating),
        attempt=parse_attempt(fields, brief.values, retry_budget=budget, retry_count=count),
        request=request,
        question=_read_prose(fields, "question", MAX_QUESTION, extra) if escalating else "",
        earlier=_read_earlier(fields, brief.values) if escalating else (),
        transcript=redact(fields.get("transcript")),
        severity=fields.word("severity", SEVERITIES),
        labels=_read_labels(fields),
        summary=_read_prose(fields, "summary", MAX_SUMMARY, extra),
        timeout_seconds=timeout_seconds,
        on_timeout=on_timeout,
        extra=extra,
        warnings=tuple(fields.warnings),
    )
    fields.check()
    return _without_echoes(report, secrets_in([fields.get(name) for name in ("brief", "operation", "result")]))


def _without_echoes(report: Report, known: list[str]) -> Report:
    """A driver that quotes the brief's password in its error gives it no name to be recognised by."""
    if not known:
        return report

    def masked(record: Report | AttemptInput, *names: str) -> dict[str, Any]:
        return {name: mask_echoes(getattr(record, name), known) for name in names}

    def masked_attempt(attempt: AttemptInput) -> AttemptInput:
        return replace(attempt, **masked(attempt, "error", "operation"))

    return replace(
        report,
        **masked(report, "question", "transcript", "labels", "summary", "extra"),
        attempt=masked_attempt(report.attempt),
        earlier=tuple(replace(each, attempt=masked_attempt(each.attempt)) for each in report.earlier),
    )


def _read_brief(fields: Fields) -> Fields:
    faults = len(fields.errors)
    brief = fields.object("brief", bare="task")
    if brief is None:
        if len(fields.errors) == faults:
            fields.add_error("brief", 'is required: say what the task asks for, as in {"task": "…"}')
        return Fields({}, "/brief", fields)
    if not goal_of(brief.values):
        brief.add_error("task", NEEDS_GOAL)
    return brief


def _read_task_name(fields: Fields, brief: Fields, *, required: bool) -> str:
    for source, key in ((fields, "task_id"), (brief, "brief_id")):
        if source.get(key) not in (None, ""):
            return _read_id(source, key)
    if required:
        fields.add_error("task_id", "is required, or else `brief.brief_id`: it ties a task's attempts together")
    return f"task_{secrets.token_hex(8)}"


def _read_id(source: Fields, key: str) -> str:
    name = source.text(key) or ""
    if name and not _TASK_ID.fullmatch(name):
        source.add_error(key, "must be at most 200 printable characters")
    elif (masked := redact_id(name)) != name:
        source.warn(key, f"seems to hold a secret, so the task is shown as {masked}; either id finds it")
        return masked
    return name


def _read_earlier(fields: Fields, brief: dict[str, Any]) -> tuple[EarlierAttempt, ...]:
    items = fields.array("attempts") or []
    if len(items) > MAX_EARLIER_ATTEMPTS:
        fields.add_error("attempts", f"has {len(items):,} items, and the limit is {MAX_EARLIER_ATTEMPTS}")
        return ()
    by_index = Fields({str(index): item for index, item in enumerate(items)}, "/attempts", fields)
    attempts = (by_index.object(index, bare="error") for index in by_index.values)
    return tuple(EarlierAttempt(parse_attempt(each, brief), each.time("at")) for each in attempts if each)


def _read_labels(fields: Fields) -> dict[str, str]:
    labels = fields.object("labels")
    if labels is None:
        return {}
    if len(labels.values) > MAX_LABELS:
        fields.add_error("labels", f"has {len(labels.values):,} labels, and the limit is {MAX_LABELS}")
        return {}
    read = {}
    for key, value in redact(labels.values).items():
        if isinstance(value, dict | list):
            labels.add_error(key, "must be a string")
        elif value is not None:
            if len(key) > 100 or len(as_text(value)) > 500:
                labels.warn(key, "was cut: a label's name may have 100 characters, and its value 500")
            read[storable(clip(key, 100))] = storable(clip(as_text(value), 500))
    return read


def _read_prose(fields: Fields, name: str, limit: int, extra: dict[str, Any]) -> str:
    text = redact_text(fields.text(name) or "")
    if len(text) > limit:
        extra[name] = text
        fields.warn(name, f"was cut to {limit:,} characters; the whole is kept in `extra`")
    return storable(clip(text, limit)) if text.strip() else ""


def _read_extra(fields: Fields, known: frozenset[str]) -> dict[str, Any]:
    unknown = {key: value for key, value in fields.values.items() if key not in known and value is not None}
    extra: dict[str, Any] = redact(unknown)
    for name in list(extra)[:_MAX_NAMED]:
        fields.warn(name, "is not a field of this call; it is kept in `extra`")
    return extra
