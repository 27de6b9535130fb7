"""The in-memory server behind the fakes."""

import json
from collections import deque
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, get_args

import httpx

from ._briefs import with_context
from ._core import decision_body
from ._types import Decision, Json, VerdictAction

RETRIES = ("retry", "retry_with_modification", "salvage_and_retry", "skip_operation")


class OffScript(BaseException):
    """Like pytest's own failures it is no `Exception`, so the code under test can't catch it and retry."""


class FakeServer:
    def __init__(self, decisions: Iterable[Decision], verdicts: Iterable[str | Mapping[str, Any]]) -> None:
        self.decisions = deque(decisions)
        self.verdicts = deque({"action": item} if isinstance(item, str) else dict(item) for item in verdicts)
        if unknown := {item.get("action") for item in self.verdicts} - set(get_args(VerdictAction)):
            raise ValueError(f"No verdict has the action {unknown.pop()!r}. They are {get_args(VerdictAction)}.")
        self.reports: list[Json] = []
        self.escalations: dict[str, Json] = {}
        self.passed: set[str] = set()
        self.keys: dict[str, Json] = {}

    def answer(self, request: httpx.Request) -> httpx.Response:
        body, params = json.loads(request.content or b"{}"), request.url.params
        match request.method, *request.url.path.split("/")[3:]:
            case "POST", "attempts":
                answer = self._verdict(body)
            case "POST", "escalations":
                answer = self._file(body, request.headers["Idempotency-Key"])
            case "GET", "escalations":
                wanted = {name: params[name] for name in ("task_id", "kind") if name in params}
                answer = {"items": self._having(**wanted)[::-1]}
            case "GET", "inbox":
                waiting = [item for item in self._having(state="open") if item["kind"] != "approval"]
                answer = {"items": [item for item in waiting if item["id"] not in self.passed]}
            case method, "escalations", key, *verb if key in self.escalations:
                return self._act(self.escalations[key], method, "".join(verb), body)
            case _:
                return httpx.Response(404, json={"detail": "There is no such escalation."})
        return httpx.Response(200, json=answer)

    def _having(self, **wanted: Any) -> list[Json]:
        return [item for item in self.escalations.values() if wanted.items() <= item.items()]

    def _act(self, escalation: Json, method: str, verb: str, body: Json) -> httpx.Response:
        if method == "GET":
            if verb == "decision" and escalation["state"] == "open":
                if not self.decisions:
                    raise OffScript(f"The fake has no decision left for: {escalation['summary']}")
                self._decide(escalation, decision_body(self.decisions.popleft()))
            return httpx.Response(200, json=escalation)
        if escalation["state"] != "open":
            return httpx.Response(409, json={"detail": f"The escalation is {escalation['state']}."})
        if verb == "decision":
            return httpx.Response(201, json=self._decide(escalation, body))
        if verb == "pass":
            self.passed.add(escalation["id"])
        else:
            escalation["state"] = "withdrawn"
        return httpx.Response(200, json=escalation)

    def _decide(self, escalation: Json, body: Json) -> Json:
        if body["action"] not in escalation["allowed_actions"]:
            raise OffScript(f"The escalation allows {escalation['allowed_actions']}, not {body['action']!r}.")
        decision = {**body, "decided_by": {"type": "operator", "name": "fake"}, "decided_at": _now()}
        if body["action"] == "resubmit":
            brief = body.get("brief") or _patched(escalation["brief"], body.get("patch", {}))
            decision["brief"] = {**brief, "retry_count": 0} if "retry_count" in brief else brief
        escalation.update(state="decided", decision=decision)
        return decision

    def _file(self, report: Json, key: str) -> Json:
        if key not in self.keys:
            self.reports.append(report)
            self.keys[key] = self._escalate(report)
        return self.keys[key]

    def _escalate(self, report: Json) -> Json:
        key, kind = str(len(self.escalations) + 1), report.get("kind", "failure")
        task_id = report.get("task_id", f"task-{key}")
        if kind == "failure" and (joined := self._having(task_id=task_id, kind=kind, state="open")):
            joined[0]["attempts"].append(report)
            return joined[0]
        self.escalations[key] = {
            "severity": "normal",
            "summary": report.get("question") or report["brief"].get("task") or report["brief"].get("goal"),
            **report,
            "id": key,
            "url": f"http://agency.invalid/escalations/{key}",
            "state": "open",
            "task_id": task_id,
            "agent": "fake",
            "queue": "default",
            "kind": kind,
            "reason": "requested",
            "allowed_actions": sorted({*report.get("allowed_actions", ("resolve", "resubmit")), "abort"}),
            "attempts": [*report.get("attempts", ()), report],
            "created_at": _now(),
        }
        return self.escalations[key]

    def _verdict(self, report: Json) -> Json:
        self.reports.append(report)
        failure_type = _failure_type(report)
        attempt = sum(item.get("task_id") == report["task_id"] for item in self.reports)
        verdict = {
            "task_id": report["task_id"],
            "attempt": attempt,
            "failure_type": failure_type,
            "reason": "Scripted.",
        }
        if failure_type in (None, "success") and report.get("confidence", 1) >= 0.5:
            return {**verdict, "action": "complete" if failure_type else "continue"}
        verdict |= self.verdicts.popleft() if self.verdicts else {"action": "escalate"}
        if verdict["action"] == "escalate":
            verdict["escalation"] = self._escalate(report)
        if verdict["action"] in RETRIES:
            verdict.setdefault("amended_brief", _amended(report, failure_type))
        if verdict["action"] == "salvage_and_retry":
            result = report.get("result", {})
            parts = {name: result[name] for name in ("completed", "artifacts") if name in result}
            verdict.setdefault("salvaged_result", parts or result)
        return verdict


def _failure_type(report: Json) -> str | None:
    if "result" not in report and "error" not in report:
        return None
    result = report.get("result", {})
    status = str(result.get("status")).strip().lower()
    if status == "blocked" or result.get("blockers") or result.get("blocking_issues"):
        return "blocked"
    evidence = report.get("evidence", {})
    holds = next((evidence[name] for name in ("tests", "artifacts", "review") if name in evidence), True)
    if status in ("done", "passed") and "error" not in report and holds:
        return "success"
    return "partial" if status == "partial" else "bad_output"


def _amended(report: Json, failure_type: str | None) -> Json:
    count = (report["brief"].get("retry_count") or 0) + 1
    failure = {"failure_type": failure_type, "result": report.get("result"), "attempt": count}
    failure |= {"error": report["error"]} if "error" in report else {}
    return with_context({**report["brief"], "retry_count": count}, {"_previous_failure": failure})


def _patched(target: Any, patch: Any) -> Any:
    """A JSON merge patch."""
    if not isinstance(patch, dict):
        return patch
    target = target if isinstance(target, dict) else {}
    merged = {**target, **{key: _patched(target.get(key), value) for key, value in patch.items()}}
    return {key: value for key, value in merged.items() if key not in patch or patch[key] is not None}


def _now() -> str:
    return datetime.now(UTC).isoformat()
