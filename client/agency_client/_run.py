"""The loop behind `run`: call `work`, report the attempt, and follow the verdict or decision."""

import itertools
import math
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Generic

from ._attempt import CURRENT_ATTEMPT, Attempt, current_attempt
from ._briefs import derived_task_id, explicit_task_id, from_document, to_document, with_context
from ._core import Core, is_pending, parse_decision
from ._exceptions import Aborted, AgencyError, Refused, Stopped, UnknownWorker
from ._http import logger
from ._io import NeedsAsync
from ._json import encode, restore
from ._types import BriefT, Decision, Done, Json, ReportFields

Work = Callable[[BriefT], Any]

STATUSES = ("done", "passed", "partial", "blocked", "failed")
# Triage is still safe without these fields, which isn't true of `operation` or `evidence`.
DROPPABLE_FIELDS = {"severity", "labels", "summary", "cost_usd"}

_running_task_ids: set[str] = set()
_running_lock = threading.Lock()


class Interrupted(BaseException):
    """Exits `work` after a check-in escalates. Not an `Exception`, so `except Exception` in `work` can't catch it."""


async def run(
    core: Core, brief: BriefT, work: Work[BriefT], workers: Mapping[str, Work[BriefT]] | None, fields: ReportFields
) -> Done[BriefT]:
    # Validate the arguments before any work is done.
    if unknown := fields.keys() - ReportFields.__annotations__.keys():
        raise TypeError(f"run() has no argument {', '.join(map(repr, sorted(unknown)))}.")
    if not all(map(callable, [work, *(workers or {}).values()])):
        raise TypeError("`work` is a function of the brief, and `workers` maps agents' names to such functions.")
    document = to_document(brief)
    with _reserve_task_id(document, fields) as task_id:
        return await Run(core, brief, Attempt(task_id, document), work, workers or {}, fields).run_until_done()


async def check_in(core: Core, confidence: float) -> None:
    attempt = current_attempt()
    if attempt._check_in_verdict is None:
        # Send the cost only with the attempt's final report, or it would be counted twice.
        fields = {**attempt.report, "task_id": attempt.task_id, "confidence": confidence, "cost_usd": None}
        verdict = await _report_attempt(core, attempt.brief, fields)
        if verdict["action"] == "continue":
            return
        attempt._check_in_verdict = verdict
    raise Interrupted


async def _report_attempt(core: Core, brief: Json, fields: Json) -> Json:
    """Report an attempt. If the server rejects only droppable fields, report it again without them.

    The work is already done, and must not be lost over something like a misspelt severity.
    """
    try:
        return await core.report_attempt(brief, fields)
    except Refused as error:
        invalid_fields = {f"{item.get('pointer')}/".split("/")[1] for item in error.problem.get("errors", ())}
        if not invalid_fields or invalid_fields - DROPPABLE_FIELDS:
            raise
        logger.warning(
            "Task %s is reported without %s. %s", fields["task_id"], ", ".join(sorted(invalid_fields)), error
        )
    return await core.report_attempt(brief, fields | dict.fromkeys(invalid_fields))


@contextmanager
def _reserve_task_id(document: Json, fields: ReportFields) -> Iterator[str]:
    """Yield the run's task id. Concurrent runs of equal briefs without an id get a suffix, to keep them separate."""
    if explicit := explicit_task_id(document, fields):
        yield explicit
        return
    derived = derived_task_id(document)
    names = itertools.chain([derived], (f"{derived}-{number}" for number in itertools.count(2)))
    with _running_lock:
        task_id = next(name for name in names if name not in _running_task_ids)
        _running_task_ids.add(task_id)
    try:
        yield task_id
    finally:
        _running_task_ids.discard(task_id)


class Run(Generic[BriefT]):
    """The state of one call to `run`. A step returns a `Done` if the task ended, or None to make another attempt."""

    def __init__(
        self,
        core: Core,
        brief: BriefT,
        first_attempt: Attempt,
        work: Work[BriefT],
        workers: Mapping[str, Work[BriefT]],
        fields: ReportFields,
    ) -> None:
        self.core = core
        self.original_brief = brief
        self.next_attempt = first_attempt
        self.work = work
        self.workers = workers
        self.fields = fields

    async def run_until_done(self) -> Done[BriefT]:
        done = await self._resume()
        # The URL and the token work. From here on, retry forever: giving up would discard finished work.
        self.core = replace(self.core, http=replace(self.core.http, retry_seconds=math.inf))
        while done is None:
            done = await self._make_attempt()
        return done

    async def _resume(self) -> Done[BriefT] | None:
        """Resume the task from where an earlier process left it, if one did."""
        listed = await self.core.list_escalations(self.next_attempt.task_id, kind="failure", limit=1)
        if not listed:
            return None
        if is_pending(listed[0]):
            return await self._follow_decision(listed[0])
        if listed[0].get("outcome") == "pending":
            # The process may have died while it was working on a resubmitted brief.
            decision = parse_decision((await self.core.get_escalation(listed[0]["id"]))["decision"], None)
            if decision.action == "resubmit" and (not decision.handoff or decision.handoff.agent in self.workers):
                self._prepare_resubmit(decision)
        return None

    async def _make_attempt(self) -> Done[BriefT] | None:
        attempt = replace(self.next_attempt, report=self.fields.copy())
        value, error = await self._call_work(attempt)
        verdict = attempt._check_in_verdict
        if verdict is None:
            outcome = {"error": error} if error is not None else _outcome_fields(value)
            fields = {**attempt.report, **outcome, "task_id": attempt.task_id}
            verdict = await _report_attempt(self.core, attempt.brief, fields)
        if verdict.get("salvaged_result") is not None:
            self.next_attempt.salvaged = _merge_salvaged(
                self.next_attempt.salvaged, restore(verdict["salvaged_result"], _as_dict(value))
            )
        match verdict["action"]:
            case "complete":
                return Done(value, self._brief(), attempt.task_id)
            case "stop":
                raise Stopped(verdict["reason"], self._brief_with_guidance()) from error
            case "escalate":
                return await self._follow_decision(verdict["escalation"], error)
        await self._prepare_retry(verdict)
        return None

    async def _call_work(self, attempt: Attempt) -> tuple[Any, BaseException | None]:
        """Call `work` and return its value and its exception. Both are None if a check-in interrupted it."""
        brief = self._brief_with_guidance()
        token = CURRENT_ATTEMPT.set(attempt)
        try:
            return await self.core.http.io.call(self.work, brief), None
        except (AgencyError, NeedsAsync):
            raise  # Don't retry these: that could, for example, rerun a subtask that someone aborted.
        except Exception as error:
            return None, error
        except (Interrupted, BaseExceptionGroup):
            if attempt._check_in_verdict is None:
                raise
            return None, None
        finally:
            CURRENT_ATTEMPT.reset(token)

    async def _prepare_retry(self, verdict: Json) -> None:
        self.next_attempt.brief = verdict.get("amended_brief") or self.next_attempt.brief
        self.next_attempt.suggestion = verdict.get("modification_suggestion")
        if verdict["action"] == "skip_operation":
            self.next_attempt.suggestion = self.next_attempt.suggestion or verdict["reason"]
        if delay := verdict.get("retry_delay_seconds"):
            await self.core.http.io.sleep(delay)

    async def _follow_decision(self, escalation: Json, error: BaseException | None = None) -> Done[BriefT] | None:
        logger.info("Task %s waits for a decision: %s", self.next_attempt.task_id, escalation["url"])
        decision = await self.core.wait(escalation["id"], None)
        if decision.action == "abort":
            raise Aborted(decision) from error
        if decision.action == "resolve":
            return Done(decision.result, self._brief(), self.next_attempt.task_id, decision)
        self._prepare_resubmit(decision)
        return None

    def _prepare_resubmit(self, decision: Decision) -> None:
        if handoff := decision.handoff:
            if handoff.agent not in self.workers:
                raise UnknownWorker(
                    f"Task {self.next_attempt.task_id} was handed to {handoff.agent!r}, "
                    "but run() has no worker of that name "
                    f"(it has {', '.join(map(repr, self.workers)) or 'none'}). Pass workers={{{handoff.agent!r}: …}}.",
                    replace(decision, brief=from_document(decision.brief, self.original_brief)),
                )
            self.work = self.workers[handoff.agent]
            self.next_attempt.payload = handoff.payload
        self.next_attempt.brief = decision.brief or self.next_attempt.brief
        self.next_attempt.message = decision.message
        self.next_attempt.suggestion = None

    def _brief(self) -> Any:
        return from_document(self.next_attempt.brief, self.original_brief)

    def _brief_with_guidance(self) -> Any:
        """Return the brief for `work`, with the guidance added to its `context`.

        Reports send the brief without the guidance, so that stale guidance never comes back from the server.
        """
        guidance = {name: getattr(self.next_attempt, name) for name in ("message", "suggestion", "salvaged", "payload")}
        additions = {f"_{name}": value for name, value in guidance.items() if value is not None}
        return from_document(with_context(self.next_attempt.brief, additions), self.original_brief)


def _outcome_fields(value: Any) -> Json:
    """Convert `work`'s return value to report fields. It is a success unless the value says otherwise."""
    if isinstance(value, BaseException):
        return {"error": value}
    result = encode(value)
    if not isinstance(result, dict):
        return {"result": {"status": "done", "value": result}}
    outcome: Json = {}
    if error := result.get("error"):
        raised = _as_dict(value).get("error")
        outcome["error"] = raised if isinstance(raised, BaseException) else _as_error(error)
    if result.get("status") is None:
        result["status"] = "failed" if error else "done"
        return {**outcome, "result": result}
    if str(result["status"]).strip().lower() not in STATUSES:
        logger.warning("work returned the status %.50r, which is a failure. Success is 'done'.", result["status"])
    if type(confidence := result.get("confidence")) in (int, float) and 0 <= result["confidence"] <= 1:
        outcome["confidence"] = confidence
    return {**outcome, "result": result}


def _as_error(error: Any) -> Any:
    return error if isinstance(error, dict) and isinstance(error.get("message"), str) else str(error)


def _as_dict(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else getattr(value, "__dict__", {})


def _merge_salvaged(earlier: Any, later: Any) -> Any:
    """Merge salvaged results, so that an attempt that lists only its own part doesn't erase earlier ones."""
    if isinstance(earlier, dict) and isinstance(later, dict):
        return {**earlier, **{key: _merge_salvaged(earlier.get(key), value) for key, value in later.items()}}
    if isinstance(earlier, list) and isinstance(later, list):
        return [*(item for item in earlier if item not in later), *later]
    return later
