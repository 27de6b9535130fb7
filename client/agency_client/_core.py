"""Each call to the API, once, for both clients."""

import math
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import quote

from ._briefs import derived_task_id, from_document, given_task_id, to_document
from ._errors import Phases, describe
from ._exceptions import Refused, Unreachable, WaitTimeout, Withdrawn
from ._http import Http, logger
from ._json import digest, encode
from ._trimming import MAX_BYTES, fit
from ._types import Decision, EscalationFields, Handoff, Json

POLL_SECONDS = 25.0  # Under the 30 seconds after which many proxies drop a quiet request.
PAGE = 200
SMALLEST_LIMIT = 32 * 1024
FIELDS = {*EscalationFields.__annotations__, "result", "error", "kind", "question"}


@dataclass(frozen=True)
class Core:
    http: Http
    phases: Phases

    async def attempt(self, brief: Json, fields: Mapping[str, Any]) -> Json:
        report = self._report(brief, fields)
        report["task_id"] = given_task_id(brief, report) or derived_task_id(brief)
        return await self._post_report("/attempts", report)

    async def escalate(self, brief: Json, fields: Mapping[str, Any]) -> Json:
        report = self._report(brief, fields)
        key, task_id = report.pop("key", None), given_task_id(brief, report)
        if task_id is None and "kind" not in report:
            # The failure counts too: two jobs that share a brief must not get each other's decision.
            task_id = derived_task_id(brief, _without(report.get("error"), "traceback"), report.get("result"))
        if task_id is not None:
            report["task_id"] = task_id
        if key is not None or task_id is None:
            return await self._post_report("/escalations", report, digest(key or uuid.uuid4().hex))
        return await self._file_once(report)

    async def _file_once(self, report: Json) -> Json:
        """The key comes from the report itself, so a restarted process that repeats it gets the same escalation."""
        # Listed first, because the answer to a repeat counts as collecting its decision.
        listed = await self.escalations(report["task_id"], kind=report.get("kind", "failure"), limit=PAGE)
        over = {item["id"]: item.get("question") for item in listed if not is_pending(item)}
        key = digest(_without(report, "transcript"))
        escalation = await self._post_report("/escalations", report, key)
        alike = [each for each, question in over.items() if question == escalation.get("question")]
        while escalation["id"] in over or _is_beyond(escalation, listed):
            # That one is over, so this is a new occurrence. Its key names the latest one before it.
            latest = alike.pop(0) if alike else escalation["id"]
            escalation = await self._post_report("/escalations", report, digest(key, latest))
        return escalation

    def _report(self, brief: Json, fields: Mapping[str, Any]) -> Json:
        if unknown := fields.keys() - FIELDS:
            raise TypeError(f"A report has no field {', '.join(map(repr, sorted(unknown)))}.")
        report = self._with_error(fields)
        if "attempts" in report:
            report["attempts"] = [self._with_error(attempt) for attempt in report["attempts"]]
        if isinstance(report.get("on_timeout"), Decision):
            report["on_timeout"] = decision_body(report["on_timeout"])
        return {"brief": brief, **{name: encode(value) for name, value in report.items()}}

    def _with_error(self, fields: Mapping[str, Any]) -> Json:
        report = {name: value for name, value in fields.items() if value is not None}
        if isinstance(report.get("result"), BaseException):
            report.setdefault("error", report.pop("result"))
        if isinstance(report.get("error"), BaseException):
            report["error"] = describe(report["error"], self.phases)
        if "result" in report:
            result = encode(report["result"])
            report["result"] = result if isinstance(result, dict) else {"value": result}
        return report

    async def _post_report(self, path: str, report: Json, key: str | None = None) -> Json:
        limit = MAX_BYTES
        while True:
            body, trimmed = fit(report, limit)
            try:
                answer = await self.http.post(path, body, key)
            except Refused as refusal:
                if refusal.status_code != 413 or limit < SMALLEST_LIMIT:
                    raise
                limit //= 4  # A proxy in between has a lower limit than the server.
                continue
            answer["warnings"] = [*trimmed, *(answer.get("warnings") or ())]
            for warning in answer["warnings"]:
                logger.warning("Task %s: %s", answer.get("task_id"), warning)
            return answer

    async def wait(self, escalation_id: str, like: Any, timeout: float | None = None) -> Decision:
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while True:
            left = max(deadline - time.monotonic(), 0)
            try:
                answer = await self.http.get(
                    _path(escalation_id, "/decision"), retry_seconds=left, wait=round(min(left, POLL_SECONDS), 3)
                )
            except Unreachable as error:
                if time.monotonic() < deadline:
                    raise
                raise WaitTimeout(f"No decision on escalation {escalation_id} after {timeout} s. {error}") from error
            if answer["state"] == "decided":
                return read_decision(answer["decision"], like)
            if answer["state"] == "withdrawn":
                raise Withdrawn(f"Escalation {escalation_id} was withdrawn.")
            if time.monotonic() >= deadline:
                raise WaitTimeout(f"Escalation {escalation_id} is still open after {timeout} s.")

    async def escalation(self, escalation_id: str) -> Json:
        return await self.http.get(_path(escalation_id))

    async def escalations(self, task_id: str | int, **filters: Any) -> list[Json]:
        return list((await self.http.get("/escalations", task_id=task_id, **filters))["items"])

    async def find(self, task_id: str | int) -> Json | None:
        listed = await self.escalations(task_id, limit=1)
        return await self.escalation(listed[0]["id"]) if listed else None

    async def withdraw(self, escalation_id: str) -> None:
        await self.http.post(_path(escalation_id, "/withdraw"), {})

    async def decide(self, escalation_id: str, decision: Decision) -> Decision:
        return read_decision(await self.http.post(_path(escalation_id, "/decision"), decision_body(decision)), None)

    async def pass_up(self, escalation_id: str) -> None:
        await self.http.post(_path(escalation_id, "/pass"), {})


def is_pending(escalation: Json) -> bool:
    """Open, or decided while the process that waited for it was down."""
    uncollected = escalation.get("last_waited_at") and not escalation.get("fetched_at")
    return bool(escalation["state"] == "open" or (escalation["state"] == "decided" and uncollected))


def _is_beyond(escalation: Json, listed: list[Json]) -> bool:
    """Closed, and too old to be on the page."""
    if len(listed) < PAGE or escalation["state"] == "open":
        return False
    return datetime.fromisoformat(escalation["created_at"]) < datetime.fromisoformat(listed[-1]["created_at"])


def decision_body(decision: Decision) -> Json:
    brief = None if decision.brief is None else to_document(decision.brief)
    body = {**encode(decision), "brief": brief, "decided_by": None, "decided_at": None}
    return {name: value for name, value in body.items() if value is not None}


def read_decision(answer: Json, like: Any) -> Decision:
    handoff = answer.get("handoff")
    return Decision(
        action=answer["action"],
        message=answer.get("message") or None,
        result=answer.get("result"),
        brief=from_document(answer.get("brief"), like),
        handoff=Handoff(handoff["agent"], handoff.get("payload")) if handoff else None,
        decided_by=answer.get("decided_by"),
        decided_at=read_time(answer.get("decided_at")),
    )


def read_time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


def _path(escalation_id: str, rest: str = "") -> str:
    return f"/escalations/{quote(str(escalation_id), safe='')}{rest}"


def _without(document: Any, name: str) -> Any:
    return {**document, name: None} if isinstance(document, dict) else document
