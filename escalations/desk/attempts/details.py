"""A result's findings, set against the brief's acceptance criteria. Agents spell them in many ways."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from escalations.desk.attempts.tracebacks import Block, read_traceback
from escalations.lib.redaction import redact
from escalations.lib.text import one_line
from escalations.models import Attempt
from escalations.transcripts.excerpts import Excerpt, excerpt
from escalations.transcripts.text import clean, outline
from escalations.transcripts.values import as_list, as_object, first

_NAMES = ("criterion", "acceptance_criterion", "criteria", "name", "title", "check", "id")
_STATUSES = ("passed", "met", "pass", "ok", "satisfied", "status", "result", "verdict")
_MET = ("true", "pass", "passed", "met", "ok", "yes", "done", "success", "satisfied")
_UNMET = ("false", "fail", "failed", "unmet", "not met", "not_met", "no", "error", "unsatisfied")

_STATES = {
    "success": ("success", "check-circle", "Succeeded"),
    "partial": ("warning", "alert", "Partly done"),
    "blocked": ("danger", "ban", "Blocked"),
    "bad_output": ("danger", "x-circle", "Failed"),
    "": ("", "dot", "Checked in"),
}
_RESULT_SECTIONS = {
    "blockers": "Blockers",
    "blocking_issues": "Blocking issues",
    "reason": "Reason",
    "completed": "Salvaged work",
    "artifacts": "Artifacts",
}
_ERROR_SHOWN = ("message", "traceback", "type", "status_code", "code", "phase")


@dataclass(frozen=True, slots=True)
class Finding:
    criterion: str
    met: bool | None
    detail: str


def read_findings(findings: Any, criteria: Any, most: int) -> tuple[list[Finding], int]:
    """At most `most` findings, then criteria that have none; and how many more there are."""
    if isinstance(findings, dict) and first(findings, *_NAMES) is None:
        findings = [{"criterion": name, **(as_object(said) or {"status": said})} for name, said in findings.items()]
    entries = as_list(findings)
    if not entries:
        return [], 0
    wanted = [_read_criterion(criterion) for criterion in as_list(criteria)[:most]]
    found = [_read_finding(entry, dict(wanted)) for entry in entries[:most]]
    covered = {_key(finding.criterion) for finding in found}
    # Findings that name no criterion at all are remarks, and say nothing of which were checked.
    if len(entries) <= most and any(_key(text) in covered for _, text in wanted):
        found += [Finding(text, None, "No finding") for _, text in wanted if _key(text) not in covered]
    return found[:most], max(0, len(entries) - most, len(found) - most)


def _read_criterion(criterion: Any) -> tuple[str, str]:
    """Its id, by which a finding may name it, and its text."""
    fields = as_object(criterion)
    text = _finding_line(first(fields, "criterion", "description", "text", "name") or criterion)
    return _finding_line(fields.get("id")) or text, text


def _read_finding(entry: Any, criteria: dict[str, str]) -> Finding:
    name_key = next((key for key in _NAMES if as_object(entry).get(key) is not None), None)
    if name_key is None:
        return Finding(_finding_line(entry), None, "")
    status_key = next((key for key in _STATUSES if _finding_line(entry.get(key)).lower() in _MET + _UNMET), None)
    met = None if status_key is None else _finding_line(entry[status_key]).lower() in _MET
    rest = {key: value for key, value in entry.items() if key not in (name_key, status_key) and value not in (None, "")}
    name = _finding_line(entry[name_key])
    return Finding(
        criteria.get(name, name), met, _finding_line(next(iter(rest.values())) if len(rest) == 1 else rest or None)
    )


def _finding_line(value: Any) -> str:
    return one_line(outline(value)[:2000].replace("\n", " · "), 300)


def _key(text: str) -> str:
    return text.casefold().rstrip(".")


@dataclass(frozen=True, slots=True)
class Size:
    room: int
    """Bytes of HTML for each long value."""
    findings: int


ABRIDGED, USUAL, GENEROUS = Size(1000, 6), Size(6000, 30), Size(50_000, 200)


class Details:
    def __init__(self, attempt: Attempt, size: Size) -> None:
        self.attempt = attempt
        self.size = size
        self.result: dict[str, Any] = redact(attempt.result) or {}
        self.error: dict[str, Any] = attempt.error or {}
        self.operation: dict[str, Any] = attempt.operation or {}
        self.arguments = self.operation.get("args")
        self.tone, self.symbol, self.state = _STATES[attempt.failure_type]
        if self.error.get("phase") == "shutdown":
            self.tone, self.symbol, self.state = "", "pause", "Shut down"
        elif attempt.failure_type == "success" and attempt.verdict == "escalate":
            self.tone, self.symbol, self.state = "warning", "question", "Done, but unsure"

    @property
    def headline(self) -> str:
        if self.error and self.attempt.headline:
            return _line(self.attempt.headline)
        said = (as_list(self.result.get(key)) for key in ("blockers", "blocking_issues", "reason", "summary"))
        if words := next(filter(None, said), None):
            return _line(words[0])
        unmet = [finding.criterion for finding in self.findings[0] if finding.met is False]
        return _line(f"Not met: {'; '.join(unmet)}") if unmet else ""

    @property
    def message(self) -> Excerpt:
        return excerpt(clean(self.error.get("message", "")), self.size.room)

    @property
    def error_facts(self) -> list[str]:
        facts = {"type": "{}", "status_code": "status {}", "code": "code {}", "phase": "phase {}"}
        return [form.format(_line(str(self.error[key]), 80)) for key, form in facts.items() if key in self.error]

    @cached_property
    def traceback(self) -> list[Block]:
        return read_traceback(self.error["traceback"], self.size.room) if self.error.get("traceback") else []

    @cached_property
    def findings(self) -> tuple[list[Finding], int]:
        if not self.result.get("findings"):
            return [], 0
        criteria = redact(self.attempt.brief.content.get("acceptance_criteria"))
        return read_findings(self.result["findings"], criteria, self.size.findings)

    @property
    def operation_facts(self) -> list[str]:
        flags = {"idempotent": "idempotent", "has_alternative": "has an alternative"}
        effect = [self.operation["effect"]] if "effect" in self.operation else []
        return effect + [label for key, label in flags.items() if self.operation.get(key)]

    @property
    def sections(self) -> list[tuple[str, Any]]:
        """The result's known parts by name, and then whatever else was reported."""
        labels = _RESULT_SECTIONS | ({"completed": "Completed"} if self.attempt.failure_type == "success" else {})
        rest = {key: value for key, value in self.result.items() if key not in (*labels, "findings")}
        if list(rest) == ["status"] and rest["status"] in ("done", "passed", "failed", "partial", "blocked"):
            rest = {}
        sections = [(label, self.result.get(key)) for key, label in labels.items()]
        sections += [
            ("Result", rest),
            ("Error details", {k: v for k, v in self.error.items() if k not in _ERROR_SHOWN}),
        ]
        return [(label, value) for label, value in sections if value not in (None, "", [], {})]


def _line(value: Any, length: int = 200) -> str:
    return one_line(outline(value), length)
