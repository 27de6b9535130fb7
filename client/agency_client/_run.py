"""The execution loop: call `work`, report, obey."""

import itertools
import math
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Generic

from ._attempt import CURRENT, Attempt, current_attempt
from ._briefs import derived_task_id, from_document, given_task_id, to_document, with_context
from ._core import Core, is_pending, read_decision
from ._exceptions import Aborted, AgencyError, Refused, Stopped, UnknownWorker
from ._http import logger
from ._io import NeedsAsync
from ._json import encode, restore
from ._types import BriefT, Decision, Done, Json, ReportFields

Work = Callable[[BriefT], Any]

STATUSES = ("done", "passed", "partial", "blocked", "failed")
# No verdict is unsafe without these, unlike `operation` or `evidence`.
DISPENSABLE = {"severity", "labels", "summary", "cost_usd"}

_running: set[str] = set()
_running_lock = threading.Lock()


class Interrupted(BaseException):
    """Unwinds `work` after a check-in that escalated. No `except Exception` in `work` can swallow it."""


async def run(
    core: Core, brief: BriefT, work: Work[BriefT], workers: Mapping[str, Work[BriefT]] | None, fields: ReportFields
) -> Done[BriefT]:
    # Mistakes in the call are found now, not after the work is done.
    if unknown := fields.keys() - ReportFields.__annotations__.keys():
        raise TypeError(f"run() has no argument {', '.join(map(repr, sorted(unknown)))}.")
    if not all(map(callable, [work, *(workers or {}).values()])):
        raise TypeError("`work` is a function of the brief, and `workers` maps agents' names to such functions.")
    document = to_document(brief)
    with _task_id(document, fields) as task_id:
        return await Run(core, brief, Attempt(task_id, document), work, workers or {}, fields).to_end()


async def check_in(core: Core, confidence: float) -> None:
    attempt = current_attempt()
    if attempt._interruption is None:
        # The cost goes with the attempt's last report alone, or it would count twice.
        fields = {**attempt.report, "task_id": attempt.task_id, "confidence": confidence, "cost_usd": None}
        verdict = await _report(core, attempt.brief, fields)
        if verdict["action"] == "continue":
            return
        attempt._interruption = verdict
    raise Interrupted


async def _report(core: Core, brief: Json, fields: Json) -> Json:
    """The work is already done, so it must not be lost to a misspelt severity."""
    try:
        return await core.attempt(brief, fields)
    except Refused as refusal:
        faulty = {f"{fault.get('pointer')}/".split("/")[1] for fault in refusal.problem.get("errors", ())}
        if not faulty or faulty - DISPENSABLE:
            raise
        logger.warning("Task %s is reported without %s. %s", fields["task_id"], ", ".join(sorted(faulty)), refusal)
    return await core.attempt(brief, fields | dict.fromkeys(faulty))


@contextmanager
def _task_id(document: Json, fields: ReportFields) -> Iterator[str]:
    """Equal briefs without an id are numbered while they run at once, so that they stay separate tasks."""
    if given := given_task_id(document, fields):
        yield given
        return
    derived = derived_task_id(document)
    names = itertools.chain([derived], (f"{derived}-{number}" for number in itertools.count(2)))
    with _running_lock:
        task_id = next(name for name in names if name not in _running)
        _running.add(task_id)
    try:
        yield task_id
    finally:
        _running.discard(task_id)


class Run(Generic[BriefT]):
    def __init__(
        self,
        core: Core,
        brief: BriefT,
        first: Attempt,
        work: Work[BriefT],
        workers: Mapping[str, Work[BriefT]],
        fields: ReportFields,
    ) -> None:
        self.core = core
        self.like = brief
        self.next = first
        self.work = work
        self.workers = workers
        self.fields = fields

    async def to_end(self) -> Done[BriefT]:
        done = await self._pick_up()
        # The address and the token are good. From here on, giving up would throw away finished work.
        self.core = replace(self.core, http=replace(self.core.http, retry_seconds=math.inf))
        while done is None:
            done = await self._step()
        return done

    async def _pick_up(self) -> Done[BriefT] | None:
        """Go on from where an earlier process left this task."""
        listed = await self.core.escalations(self.next.task_id, kind="failure", limit=1)
        if not listed:
            return None
        if is_pending(listed[0]):
            return await self._obey_decision(listed[0])
        if listed[0].get("outcome") == "pending":
            # The process may have died while it worked on a resubmit.
            decision = read_decision((await self.core.escalation(listed[0]["id"]))["decision"], None)
            if decision.action == "resubmit" and (not decision.handoff or decision.handoff.agent in self.workers):
                self._resubmit(decision)
        return None

    async def _step(self) -> Done[BriefT] | None:
        attempt = replace(self.next, report=self.fields.copy())
        value, error = await self._work(attempt)
        verdict = attempt._interruption
        if verdict is None:
            outcome = {"error": error} if error is not None else _outcome(value)
            fields = {**attempt.report, **outcome, "task_id": attempt.task_id}
            verdict = await _report(self.core, attempt.brief, fields)
        if verdict.get("salvaged_result") is not None:
            self.next.salvaged = _merge(self.next.salvaged, restore(verdict["salvaged_result"], _as_dict(value)))
        match verdict["action"]:
            case "complete":
                return Done(value, self._brief(), attempt.task_id)
            case "stop":
                raise Stopped(verdict["reason"], self._guided_brief()) from error
            case "escalate":
                return await self._obey_decision(verdict["escalation"], error)
        await self._retry(verdict)
        return None

    async def _work(self, attempt: Attempt) -> tuple[Any, BaseException | None]:
        brief, token = self._guided_brief(), CURRENT.set(attempt)
        try:
            return await self.core.http.io.call(self.work, brief), None
        except (AgencyError, NeedsAsync):
            raise  # Retrying would, for one, run again a subtask that someone aborted.
        except Exception as error:
            return None, error
        except (Interrupted, BaseExceptionGroup):
            if attempt._interruption is None:
                raise
            return None, None
        finally:
            CURRENT.reset(token)

    async def _retry(self, verdict: Json) -> None:
        self.next.brief = verdict.get("amended_brief") or self.next.brief
        self.next.suggestion = verdict.get("modification_suggestion")
        if verdict["action"] == "skip_operation":
            self.next.suggestion = self.next.suggestion or verdict["reason"]
        if delay := verdict.get("retry_delay_seconds"):
            await self.core.http.io.sleep(delay)

    async def _obey_decision(self, escalation: Json, error: BaseException | None = None) -> Done[BriefT] | None:
        logger.info("Task %s waits for a decision: %s", self.next.task_id, escalation["url"])
        decision = await self.core.wait(escalation["id"], None)
        if decision.action == "abort":
            raise Aborted(decision) from error
        if decision.action == "resolve":
            return Done(decision.result, self._brief(), self.next.task_id, decision)
        self._resubmit(decision)
        return None

    def _resubmit(self, decision: Decision) -> None:
        if handoff := decision.handoff:
            if handoff.agent not in self.workers:
                raise UnknownWorker(
                    f"Task {self.next.task_id} was handed to {handoff.agent!r}, but run() has no worker of that name "
                    f"(it has {', '.join(map(repr, self.workers)) or 'none'}). Pass workers={{{handoff.agent!r}: …}}.",
                    replace(decision, brief=from_document(decision.brief, self.like)),
                )
            self.work, self.next.payload = self.workers[handoff.agent], handoff.payload
        self.next.brief = decision.brief or self.next.brief
        self.next.message, self.next.suggestion = decision.message, None

    def _brief(self) -> Any:
        return from_document(self.next.brief, self.like)

    def _guided_brief(self) -> Any:
        """The guidance is added for `work` alone. Reports carry the brief without it, so none of it goes stale."""
        guidance = {name: getattr(self.next, name) for name in ("message", "suggestion", "salvaged", "payload")}
        additions = {f"_{name}": value for name, value in guidance.items() if value is not None}
        return from_document(with_context(self.next.brief, additions), self.like)


def _outcome(value: Any) -> Json:
    """The report fields for what `work` returned. Returning means success, unless the value says otherwise."""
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


def _merge(earlier: Any, later: Any) -> Any:
    """An attempt that lists only its own part must not erase what was salvaged before it."""
    if isinstance(earlier, dict) and isinstance(later, dict):
        return {**earlier, **{key: _merge(earlier.get(key), value) for key, value in later.items()}}
    if isinstance(earlier, list) and isinstance(later, list):
        return [*(item for item in earlier if item not in later), *later]
    return later
