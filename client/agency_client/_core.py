"""The API calls, written once for both clients."""

import math
import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any
from urllib.parse import quote, urlsplit

from ._attachments import gather_attachments, read_attachments
from ._attempt import CURRENT_ATTEMPT
from ._briefs import derived_task_id, explicit_task_id, from_document, to_document
from ._dependencies import with_dependency
from ._errors import PhaseModules, describe_exception
from ._exceptions import Refused, Taken, TeamConflict, Unreachable, WaitTimeout, Withdrawn
from ._http import Http, logger
from ._json import digest, encode
from ._links import normalise_links
from ._tracing import trace_id_for
from ._trimming import MAX_BYTES, fit
from ._types import CONTEXT_FIELDS, Decision, EscalationFields, Handoff, Json

POLL_SECONDS = 25.0  # Many proxies drop a request that is idle for 30 seconds.
PAGE = 200  # How many of a task's escalations are listed to detect a repeated report.
MIN_SIZE_LIMIT = 32 * 1024
FIELDS = {*EscalationFields.__annotations__, "result", "result_wrapper", "resumed_round", "error", "kind", "question"}
# Triage is still safe without these fields, which isn't true of `operation` or `evidence`.
DROPPABLE_FIELDS = {"severity", "labels", "summary", "cost_usd"}
NO_PROGRESS: Json = {"job": 1, "round": 1, "leases": (), "salvaged": (), "parked_questions": ()} | dict.fromkeys(
    ("open_failure", "resubmit", "ended", "latest_attempt", "resume_state")
)


@dataclass(frozen=True)
class Core:
    """The API's operations over one `Http`. A `like` argument is the caller's brief, whose types are restored."""

    http: Http
    phase_modules: PhaseModules

    def retrying_for(self, seconds: float) -> "Core":
        return replace(self, http=replace(self.http, retry_seconds=seconds))

    async def report_attempt(self, brief: Json, fields: Mapping[str, Any]) -> Json:
        report = self._build_report(brief, fields)
        report["task_id"] = explicit_task_id(brief, report) or derived_task_id(brief)
        body = self._add_dependency(report, fields) | await self._build_context(fields)
        return await self._post_report("/attempts", body)

    async def report_work(self, brief: Json, fields: Json) -> Json:
        """Report a run's attempt. If the server rejects only droppable fields, report it again without them.

        The work is already done, and must not be lost over something like a misspelt severity.
        """
        fields = fields | await self._build_context(fields)  # A stream can be read only once.
        try:
            return await self.report_attempt(brief, fields)
        except Refused as error:
            invalid_fields = {f"{item.get('pointer')}/".split("/")[1] for item in error.problem.get("errors", ())}
            if not invalid_fields or invalid_fields - DROPPABLE_FIELDS:
                raise
            logger.warning(
                "Task %s is reported without %s. %s", fields["task_id"], ", ".join(sorted(invalid_fields)), error
            )
        return await self.report_attempt(brief, fields | dict.fromkeys(invalid_fields))

    async def escalate(self, brief: Json, fields: Mapping[str, Any]) -> Json:
        if isinstance(fields.get("attempts"), Sequence):
            fields = gather_attachments(fields)
        report = self._build_report(brief, fields)
        key = report.pop("key", None)
        task_id = explicit_task_id(brief, report)
        if task_id is None and "kind" not in report:
            # Include the failure in the id, so that two jobs with the same brief don't get each other's decision.
            task_id = derived_task_id(brief, _without(report.get("error"), "traceback"), report.get("result"))
        if task_id is not None:
            report["task_id"] = task_id
        attempt = CURRENT_ATTEMPT.get()
        run = attempt._run if attempt and attempt.task_id == task_id and "kind" in report else None
        # A key leaves out the dependency that the client adds, so that it is the same as an older client's.
        body = self._add_dependency(report, fields)
        # The running task's question or approval shows what its attempt has gathered so far.
        given = {name: value for name, value in fields.items() if value is not None}
        body = body | await self._build_context({**attempt.report, **given} if attempt and run else given)
        if key is not None or task_id is None:
            escalation = await self._post_report("/escalations", body, digest(key or uuid.uuid4().hex))
        else:
            # An attempt that starts over after parking gets each earlier answer again, once.
            replayed = set(run.progress.get("parked_questions", ())) - set(attempt._asked) if attempt and run else set()
            escalation = await self._escalate_once(body, digest(key_fields(report)), replayed)
        if attempt and run:
            attempt._asked.append(escalation["id"])
        return escalation

    async def _escalate_once(self, report: Json, key: str, replayed: set[str]) -> Json:
        """Create an escalation, or return the pending one that an identical report created.

        The idempotency key is derived from the report, so this also works after a restart.
        """
        # List before posting: the server marks a decision as fetched when it responds to a repeated report.
        listed = await self.list_escalations(report["task_id"], kind=report.get("kind", "failure"), limit=PAGE)
        finished = {
            item["id"]: item.get("question") for item in listed if not (is_pending(item) or item["id"] in replayed)
        }
        escalation = await self._post_report("/escalations", report, key)
        same_question = [
            finished_id for finished_id, question in finished.items() if question == escalation.get("question")
        ]
        while escalation["id"] in finished or _is_closed_before_page(escalation, listed):
            # That escalation is finished, so this is a new occurrence. Derive its key from the previous one's id.
            latest = same_question.pop(0) if same_question else escalation["id"]
            escalation = await self._post_report("/escalations", report, digest(key, latest))
        return escalation

    def _build_report(self, brief: Json, fields: Mapping[str, Any]) -> Json:
        if unknown := fields.keys() - FIELDS:
            raise TypeError(f"A report has no field {', '.join(map(repr, sorted(unknown)))}.")
        report = self._normalise_outcome({name: fields[name] for name in fields if name not in CONTEXT_FIELDS})
        if "attempts" in report:
            report["attempts"] = [self._normalise_outcome(attempt) for attempt in report["attempts"]]
        if isinstance(report.get("on_timeout"), Decision):
            report["on_timeout"] = decision_body(report["on_timeout"])
        return {"brief": brief, **{name: encode(value) for name, value in report.items()}}

    async def _build_context(self, fields: Mapping[str, Any]) -> Json:
        """Return the report's attachments, links and trace id. Files are read here, once for all its requests."""
        context = {"links": normalise_links(fields.get("links")), "trace_id": trace_id_for(fields.get("trace_id"))}
        if fields.get("attachments") is not None:
            context["attachments"] = await self.http.io.offload(lambda: read_attachments(fields["attachments"]))
        return {name: value for name, value in context.items() if value not in (None, [])}

    def _add_dependency(self, report: Json, fields: Mapping[str, Any]) -> Json:
        error = fields.get("result") if fields.get("error") is None else fields["error"]
        if not isinstance(error, BaseException):
            return report
        operation = with_dependency(report.get("operation"), error, self.http.url)
        return report if operation is None else {**report, "operation": operation}

    def _normalise_outcome(self, fields: Mapping[str, Any]) -> Json:
        """Drop fields that are None, convert an exception to `error`, and make `result` a JSON object."""
        report = {name: value for name, value in fields.items() if value is not None}
        if isinstance(report.get("result"), BaseException):
            report.setdefault("error", report.pop("result"))
        if isinstance(report.get("error"), BaseException):
            report["error"] = describe_exception(report["error"], self.phase_modules)
        if "result" in report:
            result = encode(report["result"])
            report["result"] = result if isinstance(result, dict) else {"value": result}
        return report

    async def _post_report(self, path: str, report: Json, key: str | None = None) -> Json:
        """Post a report, trimmed to the size limit, and log the warnings. After a 413, retry with a lower limit."""
        limit = MAX_BYTES
        while True:
            fitting = partial(fit, report, limit)
            body, trim_warnings = await self.http.io.offload(fitting) if "attachments" in report else fitting()
            try:
                response = await self.http.post(path, body, key)
            except Refused as error:
                if error.status_code != 413 or limit < MIN_SIZE_LIMIT:
                    raise
                limit //= 4  # A proxy has a lower limit than the server.
                continue
            response["warnings"] = [*trim_warnings, *(response.get("warnings") or ())]
            for warning in response["warnings"]:
                logger.warning("Task %s: %s", response.get("task_id"), warning)
            return response

    async def wait(self, escalation_id: str, like: Any, timeout: float | None = None) -> Decision:
        """Long-poll until the escalation is decided or withdrawn, or the timeout expires."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while True:
            remaining = max(deadline - time.monotonic(), 0)
            try:
                response = await self.http.get(
                    _path(escalation_id, "/decision"),
                    retry_seconds=remaining,
                    wait=round(min(remaining, POLL_SECONDS), 3),
                )
            except Unreachable as error:
                if time.monotonic() < deadline:
                    raise
                raise WaitTimeout(f"No decision on escalation {escalation_id} after {timeout} s. {error}") from error
            if response["state"] == "decided":
                return parse_decision(response["decision"], like)
            if response["state"] == "withdrawn":
                raise Withdrawn(f"Escalation {escalation_id} was withdrawn.")
            if time.monotonic() >= deadline:
                raise WaitTimeout(f"Escalation {escalation_id} is still open after {timeout} s.")

    async def take(self, escalation_id: str, like: Any, holder: str, lease_seconds: float | None = None) -> Decision:
        """Take a decided escalation's decision, or renew the holder's lease on it."""
        body = {"holder": holder, "lease_seconds": lease_seconds}
        try:
            return parse_decision((await self.http.post(_path(escalation_id, "/take"), body))["decision"], like)
        except Refused as error:
            if error.status_code == 409 and error.problem.get("state") == "decided":
                raise Taken(escalation_id) from None
            raise

    async def park(self, escalation_id: str, callback_url: str | None) -> Json | None:
        """Say that the agent will come back for the decision. Return the escalation, or None if it has closed."""
        try:
            return await self._post_report(_path(escalation_id, "/park"), {"callback_url": encode(callback_url)})
        except Refused as error:
            if error.status_code != 409:
                raise
        return None

    async def resume(self, task_id: str, salvaged_after: int = 0) -> Json:
        try:
            answer = await self.http.post("/tasks/resume", {"task_id": task_id, "salvaged_after": salvaged_after})
        except Refused as error:
            if error.status_code == 404:
                error.add_note("If the address is right, the server is older than this client. Upgrade it first.")
            raise
        return NO_PROGRESS | answer

    async def post_for_team(self, path: str, body: Json) -> Json:
        try:
            return await self.http.post(path, body)
        except Refused as error:
            if error.status_code == 409:
                raise TeamConflict(str(error)) from None
            raise

    async def get_escalation(self, escalation_id: str) -> Json:
        return await self.http.get(_path(escalation_id))

    async def get_transcript(self, escalation_id: str) -> Any:
        try:
            return (await self.http.get(_path(escalation_id, "/transcript")))["transcript"]
        except Refused as error:
            if error.status_code != 404:
                raise
        await self.get_escalation(escalation_id)  # Raises if the 404 was for the escalation itself.
        return None

    async def get_attachment(self, escalation_id: str, attachment: str | Mapping[str, Any]) -> bytes:
        if isinstance(attachment, Mapping):
            return await self._download(attachment["url"])
        listed = (await self.get_escalation(escalation_id)).get("attachments") or ()
        urls = {item["name"]: item["url"] for item in listed}
        if attachment not in urls:
            raise KeyError(f"Escalation {escalation_id} has no attachment {attachment!r}. It has {list(urls)}.")
        return await self._download(urls[attachment])

    async def _download(self, url: str) -> bytes:
        """Request the URL's path from the configured server, so that the token goes nowhere else."""
        _, prefix, path = urlsplit(url).path.rpartition("/api/v1/")
        if not prefix:
            raise ValueError(f"{url} is not the URL of an attachment.")
        return await self.http.download(f"/{path}")

    async def list_escalations(self, task_id: str | int, **filters: Any) -> list[Json]:
        return list((await self.http.get("/escalations", task_id=task_id, **filters))["items"])

    async def find(self, task_id: str | int) -> Json | None:
        listed = await self.list_escalations(task_id, limit=1)
        return await self.get_escalation(listed[0]["id"]) if listed else None

    async def callback_secret(self) -> str:
        return str((await self.http.get("/callback-secret"))["secret"])

    async def withdraw(self, escalation_id: str) -> None:
        await self.http.post(_path(escalation_id, "/withdraw"), {})

    async def decide(self, escalation_id: str, decision: Decision, proposal: str | None = None) -> Decision:
        body = decision_body(decision) | ({"proposal": proposal} if proposal else {})
        response = await self.http.post(_path(escalation_id, "/decision"), body)
        for warning in response.get("warnings") or ():
            logger.warning("Escalation %s: %s", escalation_id, warning)
        return parse_decision(response, None)

    async def pass_up(self, escalation_id: str) -> None:
        await self.http.post(_path(escalation_id, "/pass"), {})


def is_pending(escalation: Json) -> bool:
    """Whether the escalation is open, or was decided while the process waiting for it was down or parked."""
    was_awaited = escalation.get("last_waited_at") or escalation.get("parked_at")
    not_fetched = was_awaited and not escalation.get("fetched_at")
    return bool(escalation["state"] == "open" or (escalation["state"] == "decided" and not_fetched))


def key_fields(report: Mapping[str, Any]) -> Json:
    """Return what identifies a report. A restarted agent may have a longer transcript, a new trace, and so on."""
    kept = {name: value for name, value in report.items() if name not in ("callback_url", *CONTEXT_FIELDS)}
    return {**kept, "transcript": None}  # Release 1.0.0 computed its keys with this null.


def _is_closed_before_page(escalation: Json, listed: list[Json]) -> bool:
    """Whether the escalation is closed and older than everything in `listed`, a full page."""
    if len(listed) < PAGE or escalation["state"] == "open":
        return False
    return datetime.fromisoformat(escalation["created_at"]) < datetime.fromisoformat(listed[-1]["created_at"])


def decision_body(decision: Decision) -> Json:
    brief = None if decision.brief is None else to_document(decision.brief)
    body = {**encode(decision), "brief": brief, "decided_by": None, "decided_at": None}
    body |= {"_accepts": None, "accept": decision._accepts or None, "approved_by": None, "approvals_missing": None}
    return {name: value for name, value in body.items() if value is not None}


def parse_decision(data: Json, like: Any) -> Decision:
    handoff = data.get("handoff")
    return Decision(
        action=data["action"],
        message=data.get("message") or None,
        result=data.get("result"),
        brief=from_document(data.get("brief"), like),
        handoff=Handoff(handoff["agent"], handoff.get("payload")) if handoff else None,
        decided_by=data.get("decided_by"),
        decided_at=parse_time(data.get("decided_at")),
        approved_by=tuple(vote["name"] for vote in data.get("approved_by") or ()),
        approvals_missing=data.get("approvals_missing") or 0,
    )


def parse_time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


def _path(escalation_id: str, suffix: str = "") -> str:
    return f"/escalations/{quote(str(escalation_id), safe='')}{suffix}"


def _without(document: Any, name: str) -> Any:
    """Return the document with one key set to None, to keep that value out of a digest."""
    return {**document, name: None} if isinstance(document, dict) else document
