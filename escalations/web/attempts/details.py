"""One attempt, masked and cut to size for a page."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from escalations.documents.redaction import redact
from escalations.documents.text import one_line
from escalations.models import Attempt
from escalations.transcripts.excerpts import Excerpt, excerpt
from escalations.transcripts.text import clean, outline
from escalations.transcripts.values import as_list
from escalations.web.attempts.findings import Finding, read_findings
from escalations.web.attempts.tracebacks import Block, read_traceback


@dataclass(frozen=True, slots=True)
class Size:
    room: int
    """Bytes of HTML for each long value."""
    findings: int


ABRIDGED, USUAL, GENEROUS = Size(1000, 6), Size(6000, 30), Size(50_000, 200)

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
