"""The in-memory server behind `FakeAgency` and `FakeAsyncAgency`."""

import base64
import json
import mimetypes
import re
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, get_args

import httpx

from ._briefs import with_context
from ._core import decision_body
from ._fake_tasks import FakeTask
from ._types import Decision, Json, VerdictAction

RETRY_ACTIONS = ("retry", "retry_with_modification", "salvage_and_retry", "skip_operation")


class OffScript(BaseException):
    """The fake has no scripted decision left, or the escalation doesn't allow the decision's action.

    Like pytest's own failures, this isn't an `Exception`, so the code under test can't catch it and retry.
    """


class FakeServer:
    def __init__(self, decisions: Iterable[Decision], verdicts: Iterable[str | Mapping[str, Any]]) -> None:
        self.decisions = deque(decisions)
        self.verdicts = deque({"action": item} if isinstance(item, str) else dict(item) for item in verdicts)
        if unknown := {item.get("action") for item in self.verdicts} - set(get_args(VerdictAction)):
            raise ValueError(f"No verdict has the action {unknown.pop()!r}. They are {get_args(VerdictAction)}.")
        self.reports: list[Json] = []
        self.escalations: dict[str, Json] = {}
        self.files: list[bytes] = []
        self.passed_up: set[str] = set()
        self.by_idempotency_key: dict[str, Json] = {}
        self.tasks: dict[str, FakeTask] = {}
        self.holders: dict[str, str | None] = {}  # By escalation id. None once the lease has been released.

    def respond(self, request: httpx.Request) -> httpx.Response:
        body = json.loads(request.content or b"{}")
        params = request.url.params
        match request.method, *request.url.path.split("/")[3:]:
            case "POST", "attempts":
                data = self._verdict(body)
                self._task(body["task_id"]).record_attempt(body, data)
            case "POST", "tasks", "resume":
                data = self._resume(self._task(body["task_id"]), body["salvaged_after"])
            case "GET", "tasks", "transcript":
                sent = [item for item in self.reports if item.get("task_id") == params["task_id"]]
                data = {"transcript": next((item["transcript"] for item in sent[::-1] if "transcript" in item), None)}
            case "GET", "turns":
                data = self._list_turns(self._task(params["task_id"]))
            case "POST", "turns", "lease":
                data = body  # The fake has one process, so nothing contends for a team.
            case "POST", "turns":
                data = self._start_turn(self._task(body["task_id"]), body)
            case "POST", "escalations":
                data = self._escalate_once(body, request.headers["Idempotency-Key"])
            case "GET", "escalations":
                filters = {name: params[name] for name in ("task_id", "kind") if name in params}
                data = {"items": self._filter(**filters)[::-1]}
            case "GET", "attachments", number:
                return httpx.Response(200, content=self.files[int(number)])
            case "GET", "callback-secret":
                data = {"secret": "whsec_" + "fake" * 8}
            case "GET", "inbox":
                waiting = [item for item in self._filter(state="open") if item["kind"] != "approval"]
                data = {"items": [item for item in waiting if item["id"] not in self.passed_up]}
            case method, "escalations", escalation_id, *verb if escalation_id in self.escalations:
                return self._respond_for_escalation(self.escalations[escalation_id], method, "".join(verb), body)
            case _:
                return httpx.Response(404, json={"detail": "There is no such escalation."})
        return httpx.Response(200, json=data)

    def _task(self, name: str) -> FakeTask:
        return self.tasks.setdefault(name, FakeTask(name))

    def _resume(self, task: FakeTask, salvaged_after: int) -> Json:
        for parked in self._filter(task_id=task.name, state="open"):
            if parked.get("parked_at") and self.decisions:  # It was decided while the run was away.
                self._decide(parked, decision_body(self.decisions.popleft()))
        return task.progress(salvaged_after, self.escalations)

    def _list_turns(self, team: FakeTask) -> Json:
        turns = team.turns[team.turns_before_handoff :]
        items = [{**turn, "handed_off_to": self._task(turn["ids"]["brief_id"]).handed_to} for turn in turns]
        return {"items": items, "next_number": len(team.turns) + 1}

    def _start_turn(self, team: FakeTask, body: Json) -> Json:
        name = (
            f"{team.name}/turn-{body['number']}"
            if team.job == 1
            else f"{team.name}/job-{team.job}/turn-{body['number']}"
        )
        self._task(name).team = team
        ids = {"brief_id": name, "run_id": body["brief"].get("run_id", team.name), "parent_brief_id": team.name}
        team.turns.append({**body, "round": team.round, "handed_off_to": None, "ids": ids})
        return team.turns[-1]

    def _take(self, escalation: Json, body: Json) -> httpx.Response:
        task = self._task(escalation["task_id"])
        holder = self.holders.get(escalation["id"])
        if escalation["state"] != "decided" or holder not in (None, body["holder"]):
            return httpx.Response(409, json={"state": escalation["state"]})
        if escalation["kind"] == "failure" and body["lease_seconds"] is None:
            task.failure = None if task.failure is escalation else task.failure  # No run carries it out.
        is_first = escalation["id"] not in self.holders
        if is_first and escalation["kind"] == "failure" and escalation["decision"]["action"] == "abort":
            task.abort_teams()
        is_release = (body["lease_seconds"] or 1) < 1
        self.holders[escalation["id"]] = None if is_release and escalation["kind"] != "approval" else body["holder"]
        if is_release:
            task.leased_ids.discard(escalation["id"])
        elif body["lease_seconds"] and holder is None:
            task.leased_ids.add(escalation["id"])
        return httpx.Response(200, json=escalation)

    def _filter(self, **filters: Any) -> list[Json]:
        return [item for item in self.escalations.values() if filters.items() <= item.items()]

    def _respond_for_escalation(self, escalation: Json, method: str, verb: str, body: Json) -> httpx.Response:
        if verb == "transcript":
            sent = [item["transcript"] for item in escalation["attempts"] if "transcript" in item]
            return httpx.Response(200, json={"transcript": sent[-1] if sent else None})
        if method == "GET":
            if verb == "decision" and escalation["state"] == "open":
                if not self.decisions:
                    raise OffScript(f"The fake has no decision left for: {escalation['summary']}")
                self._decide(escalation, decision_body(self.decisions.popleft()))
            if escalation["state"] == "decided":
                escalation.setdefault("fetched_at", _now())
            return httpx.Response(200, json=escalation)
        if verb == "take":
            return self._take(escalation, body)
        if escalation["state"] != "open":
            return httpx.Response(409, json={"detail": f"The escalation is {escalation['state']}."})
        if verb == "decision":
            return httpx.Response(201, json=self._decide(escalation, body))
        if verb == "pass":
            self.passed_up.add(escalation["id"])
        elif verb == "park":
            escalation["parked_at"] = _now()
            self._task(escalation["task_id"]).followed_decision = True
        else:
            self._close(escalation, state="withdrawn")
            if escalation["kind"] == "failure":
                self._task(escalation["task_id"]).abort_teams()
        return httpx.Response(200, json=escalation)

    def _decide(self, escalation: Json, body: Json) -> Json:
        if body["action"] not in escalation["allowed_actions"]:
            raise OffScript(f"The escalation allows {escalation['allowed_actions']}, not {body['action']!r}.")
        if body["action"] != "abort" and escalation["approval"] and not escalation["approval"]["can_be_met"]:
            raise OffScript("The approval names fewer approvers than it requires, so it can only be rejected.")
        decision = {**body, "decided_by": {"type": "operator", "name": "fake"}, "decided_at": _now()}
        if (approval := escalation["approval"]) and body["action"] != "abort":  # One decision stands for every vote.
            names = approval["approvers"] or [f"fake-{number}" for number in range(approval["approvals_required"])]
            votes = [{"name": name, "via": "api", "at": _now()} for name in names[: approval["approvals_required"]]]
            decision["approved_by"] = approval["votes"] = votes
        if body.get("accept"):
            decision["result"] = escalation.get("result")
        if body["action"] == "resubmit":
            brief = body.get("brief") or _merge_patch(escalation["brief"], body.get("patch", {}))
            decision["brief"] = {**brief, "retry_count": 0} if "retry_count" in brief else brief
        self._close(escalation, state="decided", decision=decision)
        return decision

    def _close(self, escalation: Json, **fields: Any) -> None:
        escalation.update(fields)
        if escalation["kind"] == "failure":
            self._task(escalation["task_id"]).record_closing(escalation)

    def _escalate_once(self, report: Json, key: str) -> Json:
        if key not in self.by_idempotency_key:
            self.reports.append(report)
            self.by_idempotency_key[key] = self._escalate(report)
            if "resume_state" in report:
                self._task(self.by_idempotency_key[key]["task_id"]).resume_state = report["resume_state"]
        return self.by_idempotency_key[key]

    def _escalate(self, report: Json) -> Json:
        escalation_id = str(len(self.escalations) + 1)
        kind = report.get("kind", "failure")
        task_id = report.get("task_id", f"task-{escalation_id}")
        if kind == "failure" and (existing := self._filter(task_id=task_id, kind=kind, state="open")):
            existing[0]["attempts"].append(report)
            self._gather(existing[0], report)
            return existing[0]
        self.escalations[escalation_id] = {
            "severity": "normal",
            "summary": report.get("question") or report["brief"].get("task") or report["brief"].get("goal"),
            **report,
            "id": escalation_id,
            "url": f"http://agency.invalid/escalations/{escalation_id}",
            "state": "open",
            "task_id": task_id,
            "agent": "fake",
            "queue": "default",
            "kind": kind,
            "reason": "requested",
            "allowed_actions": sorted({*report.get("allowed_actions", ("resolve", "resubmit")), "abort"}),
            "attempts": [*report.get("attempts", ()), report],
            "created_at": _now(),
            "approval": _approval(report) if kind == "approval" else None,
            "attachments": [],
            "links": [],
        }
        self._gather(self.escalations[escalation_id], report)
        if kind == "failure":
            self._task(task_id).record_failure(self.escalations[escalation_id], report)
        else:
            self._task(task_id).asked.append(self.escalations[escalation_id])
        return self.escalations[escalation_id]

    def _gather(self, escalation: Json, report: Json) -> None:
        """Add the report's links and attachments to the escalation, in the form that the API returns."""
        for link in _as_list(report.get("links")):
            match {"url": link} if isinstance(link, str) else link:
                case {"url": str(url), **others}:
                    escalation["links"].append({"title": others.get("title"), "url": url})
        for item in _as_list(report.get("attachments")):
            if (content := _content(item)) is None:
                continue
            name = str(item.get("name", "attachment"))
            default_type = "text/plain" if "text" in item else "application/octet-stream"
            escalation["attachments"].append(
                {
                    "name": name,
                    "content_type": item.get("content_type") or mimetypes.guess_type(name)[0] or default_type,
                    "size": len(content),
                    "url": f"http://agency.invalid/api/v1/attachments/{len(self.files)}",
                }
            )
            self.files.append(content)

    def _verdict(self, report: Json) -> Json:
        self.reports.append({name: report[name] for name in report if name not in ("result_wrapper", "resumed_round")})
        failure_type = _failure_type(report)
        attempt = sum(item.get("task_id") == report["task_id"] for item in self.reports)
        verdict = {
            "task_id": report["task_id"],
            "attempt": attempt,
            "failure_type": failure_type,
            "reason": "Scripted.",
        }
        minimum = min(0.5, self._task(report["task_id"]).passed_confidence)
        if failure_type in (None, "success") and report.get("confidence", 1) >= minimum:
            return {**verdict, "action": "complete" if failure_type else "continue"}
        verdict |= self.verdicts.popleft() if self.verdicts else {"action": "escalate"}
        if verdict["action"] == "escalate":
            verdict["escalation"] = self._escalate(report)
        if verdict["action"] in RETRY_ACTIONS:
            verdict.setdefault("amended_brief", _amended_brief(report, failure_type))
        if verdict["action"] == "salvage_and_retry":
            result = report.get("result", {})
            parts = {name: result[name] for name in ("completed", "artifacts") if name in result}
            verdict.setdefault("salvaged_result", parts or result)
        return verdict


def _approval(report: Json) -> Json | None:
    approvers = report.get("approvers")
    required = int(report.get("approvals_required", 1))
    if approvers is None and required == 1:
        return None
    names = approvers.replace(",", " ").split() if isinstance(approvers, str) else approvers
    can_be_met = names is None or len(set(names)) >= required
    counts = {"approvals_required": required, "approvals_missing": required, "can_be_met": can_be_met}
    return {"approvers": names, **counts, "votes": [], "proposal": None}


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _content(attachment: Any) -> bytes | None:
    match attachment:
        case {"text": str(text)}:
            return text.encode(errors="replace")
        case {"base64": str(encoded)}:
            with suppress(ValueError):
                return base64.b64decode(encoded)
    return None


def _failure_type(report: Json) -> str | None:
    if "result" not in report and "error" not in report:
        return None
    sent = report.get("result", {})
    result = {re.sub("[-_ ]", "", key.lower()): value for key, value in sent.items() if value} | sent
    status = str(result.get("status")).strip().lower()
    if status == "blocked" or result.get("blockers") or result.get("blockingissues"):
        return "blocked"
    evidence = report.get("evidence", {})
    evidence_passed = next((evidence[name] for name in ("tests", "artifacts", "review") if name in evidence), True)
    if status in ("done", "passed") and "error" not in report and evidence_passed:
        return "success"
    return "partial" if status == "partial" else "bad_output"


def _amended_brief(report: Json, failure_type: str | None) -> Json:
    count = (report["brief"].get("retry_count") or 0) + 1
    failure = {"failure_type": failure_type, "result": report.get("result"), "attempt": count}
    if error := report.get("error"):
        is_object = isinstance(error, dict)
        failure["error"] = {name: error[name] for name in error if name != "traceback"} if is_object else error
    return with_context({**report["brief"], "retry_count": count}, {"_previous_failure": failure})


def _merge_patch(target: Any, patch: Any) -> Any:
    """Apply a JSON merge patch."""
    if not isinstance(patch, dict):
        return patch
    target = target if isinstance(target, dict) else {}
    merged = {**target, **{key: _merge_patch(target.get(key), value) for key, value in patch.items()}}
    return {key: value for key, value in merged.items() if key not in patch or patch[key] is not None}


def _now() -> str:
    return datetime.now(UTC).isoformat()
