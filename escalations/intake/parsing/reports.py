"""Parse the body of `POST /attempts` or `POST /escalations`."""

import re
import secrets
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, get_args

from escalations.attachments.parsing import Attached, AttachedParser
from escalations.callbacks.parsing import parse_callback_url
from escalations.cases.briefs import NEEDS_GOAL, get_goal, parse_count
from escalations.intake import schemas
from escalations.intake.parsing.attempts import parse_attempt
from escalations.intake.parsing.requests import DecisionRequest, parse_deadline, parse_request
from escalations.intake.parsing.spellings import read_keys
from escalations.lib.json.codec import as_text
from escalations.lib.json.fields import Fields, parse_number
from escalations.lib.json.keys import fold_key
from escalations.lib.redaction import (
    find_secrets,
    finish_label,
    mask_echoes,
    redact,
    redact_core,
    redact_id,
    redact_text,
)
from escalations.lib.text import clip, storable
from escalations.models import Severity, Transcript
from escalations.triage.types import AttemptInput

MAX_LABELS = 50
MAX_SUMMARY = 4_000
MAX_QUESTION = 20_000

_TASK_ID = re.compile("[^\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]{1,200}")

TimedAttempt = tuple[AttemptInput, datetime | None]


@dataclass(frozen=True, slots=True)
class Report:
    task_name: str
    attempt: AttemptInput
    request: DecisionRequest
    question: str
    earlier_attempts: list[TimedAttempt]
    transcript: Transcript | None  # Unsaved.
    result_wrapper: str | None
    resume_state: Any
    resumed_round: int | None
    severity: Severity | None
    labels: dict[str, str]
    summary: str
    timeout_seconds: float | None
    on_timeout: dict[str, Any] | None
    extra: dict[str, Any]  # Unknown fields, unusable values, and the full text of truncated ones.
    warnings: list[str]
    callback_url: str | None = field(repr=False)
    attached: Attached
    earlier_attached: list[Attached]  # One for each of `earlier_attempts`.

    @property
    def whole_question(self) -> str:
        """With any part that was over the limit, such as the words after a picture."""
        whole = self.extra.get("question")
        return whole if self.question and isinstance(whole, str) else self.question

    @property
    def is_attempt(self) -> bool:
        """False for a bare question, and for a report that only wraps earlier attempts."""
        attempt = self.attempt
        values = (attempt.result, attempt.error, attempt.operation, attempt.confidence, attempt.cost_usd)
        if attempt.evidence or any(value is not None for value in values):
            return True
        return self.request.kind == "failure" and not self.earlier_attempts


def parse_escalation_report(body: Any) -> Report:
    return _parse(Fields(body), escalating=True)


def parse_attempt_report(body: Any) -> Report:
    return _parse(Fields(body), escalating=False)


def _parse(fields: Fields, *, escalating: bool) -> Report:
    read_keys(fields, (schemas.EscalationReport if escalating else schemas.Report).model_fields)
    brief = _parse_brief(fields)
    retry_budget = parse_count(brief, "retry_budget", 3)
    retry_count = parse_count(brief, "retry_count", 0)
    request = parse_request(fields, brief) if escalating else DecisionRequest()
    timeout_seconds, on_timeout = parse_deadline(fields, request)
    earlier = _read_earlier_attempts(fields) if escalating else []
    extra: dict[str, Any] = {}
    known_secrets = find_secrets([fields.get(name) for name in ("brief", "operation", "result")])
    attached = AttachedParser(known_secrets)
    report = Report(
        task_name=_parse_task_name(fields, brief, required=not escalating),
        attempt=parse_attempt(fields, brief.values, retry_budget, retry_count),
        request=request,
        question=_parse_text(fields, "question", MAX_QUESTION, extra) if escalating else "",
        transcript=_parse_transcript(fields, known_secrets),
        result_wrapper=_parse_result_wrapper(fields, extra),
        resumed_round=_parse_resumed_round(fields, extra),
        resume_state=fields.get("resume_state"),
        callback_url=parse_callback_url(fields, extra),
        severity=Severity[label.upper()] if (label := fields.choice("severity", Severity.labels)) else None,
        labels=_parse_labels(fields),
        summary=_parse_text(fields, "summary", MAX_SUMMARY, extra),
        # Last, so that their warnings can't crowd out the others.
        attached=attached.parse(fields),
        earlier_attempts=[_parse_earlier_attempt(each, brief.values) for each in earlier],
        earlier_attached=[attached.parse(each) for each in reversed(earlier)][::-1],  # The limits favour the latest.
        timeout_seconds=timeout_seconds,
        on_timeout=on_timeout,
        extra=extra,
        warnings=fields.warnings,
    )
    fields.check()
    extra.update(redact(fields.unread))
    return _mask_repeats(report, known_secrets) if known_secrets else report


def _mask_repeats(report: Report, known_secrets: list[str]) -> Report:
    """Mask secrets that recur without a name, as when a driver's error quotes the brief's password."""

    def mask(record: Report | AttemptInput, *names: str) -> dict[str, Any]:
        return {name: mask_echoes(getattr(record, name), known_secrets) for name in names}

    def mask_attempt(attempt: AttemptInput) -> AttemptInput:
        masked = mask(attempt, "error", "operation")
        if dependency := (masked["operation"] or {}).get("dependency"):  # A mask can be longer than its secret.
            masked["operation"]["dependency"] = clip(dependency, schemas.MAX_DEPENDENCY)
        return replace(attempt, **masked)

    return replace(
        report,
        **mask(report, "question", "labels", "summary", "extra"),
        attempt=mask_attempt(report.attempt),
        earlier_attempts=[(mask_attempt(attempt), at) for attempt, at in report.earlier_attempts],
    )


def _parse_brief(fields: Fields) -> Fields:
    """Call this first: it takes any error in `fields` to be the brief's."""
    fields.respelled.pop("/brief", None)  # A report can't do without it, so its faults stay errors.
    brief = fields.object("brief", bare="task")
    if brief is None:
        if not fields.errors:
            fields.add_error("brief", 'is required: say what the task asks for, as in {"task": "…"}')
        return Fields({}, "/brief", fields)
    if not get_goal(brief.values):
        brief.add_error("task", NEEDS_GOAL)
    if "retry_budget" not in brief.values:
        for key in brief.values:
            if fold_key(key) == "retrybudget":
                brief.warn(key, "is not read, because a brief's keys are exact", meant="retry_budget")
    return brief


def _parse_task_name(fields: Fields, brief: Fields, *, required: bool) -> str:
    for source, key in ((fields, "task_id"), (brief, "brief_id")):
        if source.get(key) not in (None, ""):
            name = parse_task_id(source, key)
            if key in source.values:  # Otherwise it was unusable, and has been ignored.
                return name
    if required:
        fields.respelled.pop("/task_id", None)
        fields.add_error("task_id", "is required, or else `brief.brief_id`: it ties a task's attempts together")
    return f"task_{secrets.token_hex(8)}"


def parse_task_id(source: Fields, key: str) -> str:
    name = source.text(key) or ""
    if name and not _TASK_ID.fullmatch(name):
        source.add_error(key, "must be at most 200 printable characters")
    elif (masked := redact_id(name)) != name:
        source.warn(key, f"seems to hold a secret, so the task is shown as {masked}; either id finds it")
        return masked
    return name


def _read_earlier_attempts(fields: Fields) -> list[Fields]:
    items = fields.array("attempts") or []
    if len(items) > schemas.MAX_ATTEMPTS:
        fields.add_error("attempts", f"has {len(items):,} items, and the limit is {schemas.MAX_ATTEMPTS}")
        return []
    by_index = Fields({str(index): item for index, item in enumerate(items)}, "/attempts", fields)
    attempts = (by_index.object(index, bare="error") for index in by_index.values)
    return [attempt for attempt in attempts if attempt]


def _parse_earlier_attempt(fields: Fields, brief: dict[str, Any]) -> TimedAttempt:
    read_keys(fields, schemas.EarlierAttempt.model_fields)
    return parse_attempt(fields, brief), fields.time("at")


def _parse_transcript(fields: Fields, known_secrets: list[str]) -> Transcript | None:
    content = redact(fields.get("transcript"))
    if content is None:
        return None
    transcript = Transcript()
    transcript.content = mask_echoes(content, known_secrets) if known_secrets else content
    return transcript


def _parse_result_wrapper(fields: Fields, extra: dict[str, Any]) -> str | None:
    wrapper: str | None = fields.get("result_wrapper")
    if wrapper is None or wrapper in get_args(schemas.ResultWrapper):
        return wrapper
    extra["result_wrapper"] = redact(wrapper)
    fields.warn("result_wrapper", "must be `status` or `value`; it is kept in `extra`")
    return None


def _parse_resumed_round(fields: Fields, extra: dict[str, Any]) -> int | None:
    value = fields.get("resumed_round")
    number = parse_number(value)
    if number and number >= 1 and number.is_integer():
        return int(number)
    if value is not None:
        extra["resumed_round"] = redact(value)
        fields.warn("resumed_round", "must be a round's number; it is kept in `extra`")
    return None


def _parse_labels(fields: Fields) -> dict[str, str]:
    labels = fields.object("labels")
    if labels is None:
        return {}
    if len(labels.values) > MAX_LABELS:
        fields.add_error("labels", f"has {len(labels.values):,} labels, and the limit is {MAX_LABELS}")
        return {}
    parsed = {}
    for key, value in redact_core(labels.values).items():
        if isinstance(value, dict | list):
            labels.add_error(key, "must be a string")
        elif value is not None:
            if len(key) > 100 or len(as_text(value)) > 500:
                labels.warn(key, "was cut: a label's name may have 100 characters, and its value 500")
            parsed[storable(clip(key, 100))] = storable(clip(finish_label(key, as_text(value)), 500))
    return parsed


def _parse_text(fields: Fields, name: str, limit: int, extra: dict[str, Any]) -> str:
    text = redact_text(fields.text(name) or "")
    if len(text) > limit:
        extra[name] = text
        fields.warn(name, f"was cut to {limit:,} characters; the whole is kept in `extra`")
    return storable(clip(text, limit)) if text.strip() else ""
