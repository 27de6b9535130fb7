"""One attempt, prepared for display."""

import re
from dataclasses import dataclass
from typing import Any

from django.utils.functional import cached_property
from django.utils.safestring import SafeString

from escalations.desk.attempts.tracebacks import Block, parse_traceback
from escalations.lib.json.codec import as_text
from escalations.lib.pictures import label_pictures
from escalations.lib.redaction import redact
from escalations.lib.text import one_line
from escalations.models import Attempt
from escalations.rendering.markdown import plain_line
from escalations.rendering.strings import render_output
from escalations.transcripts.text import outline
from escalations.transcripts.values import as_list, as_object, first
from escalations.viewer.sources import text_url

# Agents write findings in many shapes.
_NAME_KEYS = ("criterion", "acceptance_criterion", "criteria", "name", "title", "check", "id")
_STATUS_KEYS = ("passed", "met", "pass", "ok", "satisfied", "status", "result", "verdict")
_MET = ("true", "pass", "passed", "met", "ok", "yes", "done", "success", "satisfied")
_UNMET = ("false", "fail", "failed", "unmet", "not met", "not_met", "no", "error", "unsatisfied")

# By failure type: the CSS class, the icon and the label.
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
_MAX_FINDING = 300
_RICH = re.compile(r"\n|://|`|\*\*|;base64,")
_ERROR_FACTS = {"type": "", "status_code": "status ", "code": "code ", "phase": "phase "}


@dataclass(frozen=True, slots=True)
class Finding:
    criterion: str
    met: bool | None
    detail: str
    whole: Any = None  # What the agent sent, if one line can't show it.


def _parse_findings(findings: Any, criteria: Any, limit: int) -> tuple[list[Finding], int]:
    """Return the findings, then the acceptance criteria without one, up to `limit`; and the number left out."""
    if isinstance(findings, dict) and first(findings, *_NAME_KEYS) is None:
        findings = [{"criterion": name, **(as_object(item) or {"status": item})} for name, item in findings.items()]
    entries = as_list(findings)
    if not entries:
        return [], 0
    expected = [_parse_criterion(criterion) for criterion in as_list(criteria)[:limit]]
    found = [_parse_finding(entry, dict(expected)) for entry in entries[:limit]]
    covered = {_normalise(finding.criterion) for finding in found}
    # If no finding names a criterion, they are only remarks and don't show which were checked.
    if len(entries) <= limit and any(_normalise(text) in covered for _, text in expected):
        found += [Finding(text, None, "No finding") for _, text in expected if _normalise(text) not in covered]
    return found[:limit], max(0, len(entries) - limit, len(found) - limit)


def _parse_criterion(criterion: Any) -> tuple[str, str]:
    """Return a criterion's id, by which a finding may refer to it, and its text."""
    fields = as_object(criterion)
    text = _finding_line(first(fields, "criterion", "description", "text", "name") or criterion)
    return _finding_line(fields.get("id")) or text, text


def _parse_finding(entry: Any, criteria: dict[str, str]) -> Finding:
    name_key = next((key for key in _NAME_KEYS if as_object(entry).get(key) is not None), None)
    if name_key is None:
        return Finding(_finding_line(entry), None, "", _unless_short(entry))
    status_key = next((key for key in _STATUS_KEYS if _finding_line(entry.get(key)).lower() in _MET + _UNMET), None)
    met = None if status_key is None else _finding_line(entry[status_key]).lower() in _MET
    rest = {key: value for key, value in entry.items() if key not in (name_key, status_key) and value not in (None, "")}
    name = _finding_line(entry[name_key])
    detail = next(iter(rest.values())) if len(rest) == 1 else rest or None
    return Finding(criteria.get(name, name), met, _finding_line(detail), _unless_short(detail))


def _unless_short(value: Any) -> Any:
    """The value, if it is long or may hold a picture, a link, a diff or Markdown."""
    text = as_text(value)
    return value if len(text) > _MAX_FINDING or _RICH.search(text) else None


def _finding_line(value: Any) -> str:
    return one_line(outline(value)[:2000].replace("\n", " · "), _MAX_FINDING)


def _normalise(text: str) -> str:
    return text.casefold().rstrip(".")


@dataclass(frozen=True, slots=True)
class Limits:
    html_bytes: int  # For each long value.
    findings: int


COLLAPSED = Limits(1000, 6)
EXPANDED = Limits(12_000, 30)
FULL_PAGE = Limits(50_000, 200)


def described_operation(attempt: Attempt) -> dict[str, Any]:
    """The operation without its dependency, which the client adds even when the agent names no operation."""
    return {key: value for key, value in (attempt.operation or {}).items() if key != "dependency"}


class Details:
    def __init__(self, attempt: Attempt, limits: Limits) -> None:
        self.attempt = attempt
        self.limits = limits
        self.result: dict[str, Any] = redact(attempt.result) or {}
        self.error: dict[str, Any] = attempt.error or {}
        self.operation: dict[str, Any] = described_operation(attempt)
        state = _STATES[attempt.failure_type]
        if self.error.get("phase") == "shutdown":
            state = ("", "pause", "Shut down")
        elif attempt.failure_type == "success" and attempt.verdict == "escalate":
            state = ("warning", "question", "Done, but unsure")
        self.tone, self.icon, self.state = state

    @property
    def headline(self) -> str:
        if self.error and self.attempt.headline:
            return _line(self.attempt.headline)
        for key in ("blockers", "blocking_issues", "reason", "summary"):
            if items := as_list(self.result.get(key)):
                return plain_line(_line(items[0]))
        unmet = [finding.criterion for finding in self.findings[0] if finding.met is False]
        return _line(f"Not met: {'; '.join(unmet)}") if unmet else ""

    @property
    def message(self) -> SafeString:
        return render_output(self.error.get("message", ""), self.attempt, self.limits.html_bytes)

    @property
    def traceback_url(self) -> str:
        return text_url(self.attempt, self.error["traceback"])

    @property
    def error_facts(self) -> list[str]:
        return [prefix + _line(str(self.error[key]), 80) for key, prefix in _ERROR_FACTS.items() if key in self.error]

    @cached_property
    def traceback(self) -> list[Block]:
        traceback = self.error.get("traceback")
        return parse_traceback(label_pictures(traceback), self.limits.html_bytes) if traceback else []

    @cached_property
    def findings(self) -> tuple[list[Finding], int]:
        if not self.result.get("findings"):
            return [], 0
        criteria = redact(self.attempt.brief.content.get("acceptance_criteria"))
        return _parse_findings(self.result["findings"], criteria, self.limits.findings)

    @property
    def operation_facts(self) -> list[str]:
        flags = {"idempotent": "idempotent", "has_alternative": "has an alternative"}
        effect = [self.operation["effect"]] if "effect" in self.operation else []
        return effect + [label for key, label in flags.items() if self.operation.get(key)]

    @property
    def sections(self) -> list[tuple[str, Any]]:
        """The result's known parts, labelled, then the rest of it."""
        labels = _RESULT_SECTIONS | ({"completed": "Completed"} if self.attempt.failure_type == "success" else {})
        rest = {key: value for key, value in self.result.items() if key not in (*labels, "findings")}
        if list(rest) == ["status"] and rest["status"] in ("done", "passed", "failed", "partial", "blocked"):
            rest = {}
        sections = [(label, self.result.get(key)) for key, label in labels.items()]
        return [(label, value) for label, value in (*sections, ("Result", rest)) if value not in (None, "", [], {})]

    @property
    def error_details(self) -> dict[str, Any]:
        return {key: value for key, value in self.error.items() if key not in ("message", "traceback", *_ERROR_FACTS)}


def _line(value: Any, length: int = 200) -> str:
    return one_line(outline(value), length)
