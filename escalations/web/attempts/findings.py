"""A result's findings, set against the brief's acceptance criteria. Agents spell them in many ways."""

from dataclasses import dataclass
from typing import Any

from escalations.documents.text import one_line
from escalations.transcripts.text import outline
from escalations.transcripts.values import as_list, as_object, first

_NAMES = ("criterion", "acceptance_criterion", "criteria", "name", "title", "check", "id")
_STATUSES = ("passed", "met", "pass", "ok", "satisfied", "status", "result", "verdict")
_MET = ("true", "pass", "passed", "met", "ok", "yes", "done", "success", "satisfied")
_UNMET = ("false", "fail", "failed", "unmet", "not met", "not_met", "no", "error", "unsatisfied")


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
    text = _line(first(fields, "criterion", "description", "text", "name") or criterion)
    return _line(fields.get("id")) or text, text


def _read_finding(entry: Any, criteria: dict[str, str]) -> Finding:
    name_key = next((key for key in _NAMES if as_object(entry).get(key) is not None), None)
    if name_key is None:
        return Finding(_line(entry), None, "")
    status_key = next((key for key in _STATUSES if _line(entry.get(key)).lower() in _MET + _UNMET), None)
    met = None if status_key is None else _line(entry[status_key]).lower() in _MET
    rest = {key: value for key, value in entry.items() if key not in (name_key, status_key) and value not in (None, "")}
    name = _line(entry[name_key])
    return Finding(criteria.get(name, name), met, _line(next(iter(rest.values())) if len(rest) == 1 else rest or None))


def _line(value: Any) -> str:
    return one_line(outline(value)[:2000].replace("\n", " · "), 300)


def _key(text: str) -> str:
    return text.casefold().rstrip(".")
