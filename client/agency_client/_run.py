"""The one loop behind `run`, teams, `run_agent` and Celery tasks.

Before each attempt, it asks the server where the task stands and obeys that. So a first run, a restart, a parked job
and a second copy of a job all take the same path.
"""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Generic, NoReturn

from . import _leases
from ._attempt import CURRENT_ATTEMPT, Attempt
from ._briefs import explicit_task_id, from_document, is_same_brief, reserve_task_id, to_document, with_context
from ._check_ins import Interrupted
from ._core import Core
from ._escalation import park_if_open
from ._exceptions import Aborted, AgencyError, Parked, Stopped, Taken, TeamConflict, UnknownWorker, Withdrawn
from ._http import logger
from ._io import NeedsAsync
from ._json import restore
from ._results import as_dict, merge_salvaged, outcome_fields, returned_value
from ._tracing import trace_id_for, watch_spans
from ._types import BriefT, Decision, Done, Handoff, Json, ReportFields, Turn

Work = Callable[[BriefT], Any]

# A parked job may be woken more than once. For this long after it ends, a wake-up doesn't start it again.
REPLAY_SECONDS = 15 * 60
BUSY_POLL_SECONDS = 1.0


async def run(
    core: Core,
    brief: BriefT,
    work: Work[BriefT],
    workers: Mapping[str, Work[BriefT]] | None,
    fields: ReportFields,
    *,
    wait: bool = True,
) -> Done[BriefT]:
    # Validate the arguments before any work is done.
    if unknown := fields.keys() - ReportFields.__annotations__.keys():
        raise TypeError(f"run() has no argument {', '.join(map(repr, sorted(unknown)))}.")
    if not all(map(callable, [work, *(workers or {}).values()])):
        raise TypeError("`work` is a function of the brief, and `workers` maps agents' names to such functions.")
    document = to_document(brief)
    with reserve_task_id(document, fields) as task_id:
        job = Run(core, brief, Attempt(task_id, document), work, workers or {}, fields, waits=wait)
        return await job.run_until_done()


class Run(Generic[BriefT]):
    """The state of one call to `run`. With `once`, the task id is never reused, so an ended task stays ended."""

    def __init__(
        self,
        core: Core,
        brief: BriefT,
        first_attempt: Attempt,
        work: Work[BriefT],
        workers: Mapping[str, Work[BriefT]],
        fields: ReportFields,
        *,
        waits: bool,
        once: bool = False,
    ) -> None:
        self.core = core
        self.original_brief = brief
        self.next_attempt = first_attempt
        self.task_id = first_attempt.task_id
        self.work = work
        self.workers = workers
        self.fields = fields
        self.waits = waits
        self.once = once
        self.leases = _leases.Leases(core)
        self.progress: Json = {}  # The server's latest answer.
        self.handed_to: str | None = None
        self.turns: list[Turn] = []  # If `work` is a team.
        self.needs_team_lease = False  # A turn's decision wakes every copy of a team, and only one may go on.
        self.round: int | None = None  # The one that the current attempt began in.
        self._outer = self._find_outer()
        self._job: int | None = None  # The one that this run is part of.
        self._salvaged_after = 0
        self._last_value: dict[int, Any] = {}  # By attempt number.
        self._last_error: BaseException | None = None

    def _find_outer(self) -> "Run[Any] | None":
        """The run with the same task id whose `work` started this one. A wake-up for that job is another copy of it."""
        attempt = CURRENT_ATTEMPT.get()
        outer = attempt._run if attempt and attempt.task_id == self.task_id else None
        is_wake_up = outer and not self.waits and outer.original_brief is self.original_brief
        return None if is_wake_up else outer

    async def run_until_done(self) -> Done[BriefT]:
        if self._outer:
            self._outer.round = None  # This run may end that round itself.
        try:
            done = await self._catch_up()
            while done is None:
                done = await self._make_attempt() or await self._catch_up()
            self.leases.keep_only(set())  # They ended with the task's round.
            return done
        finally:
            await self.leases.release(self.core)

    @property
    def followed_decision(self) -> bool:
        """Whether the job, once it has ended, needed a decision."""
        ended = self.progress["ended"]
        return self.leases.has_taken or bool(ended and ended["after_decision"])

    def interruption(self) -> BaseException:
        """The exception by which an escalated check-in exits `work`."""
        return Interrupted()

    async def _catch_up(self) -> Done[BriefT] | None:
        """Wait until it is this run's turn to make an attempt. Return a `Done` instead if the job has ended."""
        while True:
            is_first = not self.progress
            progress = await self._fetch_progress()
            failure = progress["open_failure"]
            resubmit = progress["resubmit"]
            held = self._held_leases()
            others = [lease for lease in progress["leases"] if lease["escalation_id"] not in held]
            has_ended = not (failure or others or resubmit) and self._has_ended(progress)
            if is_first and (failure or resubmit or has_ended):
                self.warn_if_unnamed()
            if has_ended:
                return await self._end(progress["ended"])
            self._job = progress["job"]
            if failure:
                await self._wait_for_decision(failure)
            elif others:
                await self._wait_for_holder(max(lease["seconds"] for lease in others))
            elif resubmit and resubmit["escalation_id"] not in held:
                await self._take_resubmit(resubmit)
            else:
                if self._outer and resubmit and resubmit["escalation_id"] not in self.leases.held:
                    self.next_attempt.message = self._outer.next_attempt.message  # That run took the resubmit.
                self._adopt_attempts(progress)
                self.round = progress["round"]
                return None

    def _held_leases(self) -> set[str | None]:
        """A run inside the `work` of one with the same task id must not wait for that one."""
        return {*self.leases.held, *(self._outer._held_leases() if self._outer else ())}

    async def _fetch_progress(self) -> Json:
        started = time.monotonic()
        await self.leases.renew(self.core)
        progress = await self.core.resume(self.task_id, self._salvaged_after)
        was_waiting = not self.leases.held and self.progress.get("leases")
        if was_waiting and time.monotonic() - started > _leases.RENEWAL_SECONDS:
            # The server was away, so the holder couldn't renew its lease either. Give it time to.
            await self.core.http.io.sleep(2 * _leases.RENEWAL_SECONDS)
            progress = await self.core.resume(self.task_id, self._salvaged_after)
        self.leases.keep_only({lease["escalation_id"] for lease in progress["leases"]})
        # The URL and the token work. From here on, retry forever: giving up would discard finished work.
        self.core = self.core.retrying_for(math.inf)
        self.progress = progress
        return progress

    def _has_ended(self, progress: Json) -> bool:
        """Whether the job that ended last is this run's own, and not an earlier one with the same id."""
        ended = progress["ended"]
        if ended is None:
            return False
        if self.once or ended["uncollected"]:
            return True
        if self._job is not None:
            return bool((ended["after_decision"] or self.turns) and self._job != progress["job"])
        is_recent = ended["after_decision"] and ended["seconds_ago"] < REPLAY_SECONDS
        return bool(is_recent and not self.waits and not progress["latest_attempt"])

    def warn_if_unnamed(self) -> None:
        if not explicit_task_id(self.next_attempt.brief, self.fields):
            logger.warning(
                "This run has no task_id, so it takes up the escalation or decision of an earlier run with an equal "
                "brief (task %s). If they are different jobs, give each its own task_id.",
                self.task_id,
            )

    async def _end(self, ended: Json) -> Done[BriefT]:
        brief = from_document(ended["brief"], self.original_brief)
        value = self._last_value.get(ended["attempt"], returned_value(ended["result"], ended["result_wrapper"]))
        if ended["escalation_id"] is None:
            return Done(value, brief, self.task_id)
        decision = await self.core.wait(ended["escalation_id"], None)
        with suppress(Taken):  # Every copy obeys a resolve or an abort, so they all are one holder.
            await self.core.take(ended["escalation_id"], None, "run")
        if decision.action == "abort":
            raise Aborted(decision) from self._last_error
        is_accepted = ended["result"] is not None and decision.result == ended["result"]
        return Done(value if is_accepted else decision.result, brief, self.task_id, decision)

    async def _wait_for_decision(self, failure: Json) -> None:
        logger.info("Task %s waits for a decision: %s", self.task_id, failure["url"])
        if not self.waits:
            await park_if_open(self.core, failure["escalation_id"], self.original_brief, self.fields)
        try:
            await self.core.wait(failure["escalation_id"], None)
        except Withdrawn:
            if not self.once:  # Otherwise the task's ending says whether another copy has completed it.
                raise

    async def _wait_for_holder(self, seconds: float) -> None:
        if not self.waits:
            self._park_for(math.ceil(seconds), "another process is working on it")
        await self._sleep(min(seconds, BUSY_POLL_SECONDS))

    async def _sleep(self, seconds: float) -> None:
        await self.core.http.io.sleep(self.core.http.io.jitter(seconds))

    def _park_for(self, seconds: float, reason: str) -> NoReturn:
        seconds = self.core.http.io.jitter(seconds)
        message = f"Task {self.task_id} is parked for {seconds:g} s, as {reason}."
        raise Parked(message, retry_after_seconds=seconds) from self._last_error

    async def _take_resubmit(self, resubmit: Json) -> None:
        try:
            decision = await self.leases.take(self.core, resubmit["escalation_id"], None)
        except Taken as taken:
            if not resubmit["lapses"]:
                self.round = self.progress["round"]
                await self._report(self.next_attempt.brief, {**self.fields, "result": _abandoned(taken)})
            elif self.waits:
                await self._sleep(BUSY_POLL_SECONDS)
            return
        if _payload_in(self.next_attempt.brief) != (payload := _payload_in(decision.brief)):
            self.next_attempt.payload = restore(payload, self.next_attempt.payload)
        if handoff := resubmit["handoff"]:
            self._hand_off(replace(decision, handoff=Handoff(handoff["agent"], handoff.get("payload"))))
        if decision.handoff:
            self.turns = []
        self.next_attempt.brief = decision.brief
        self.next_attempt.message = decision.message
        self.next_attempt.suggestion = None
        self._last_value = {}

    def _hand_off(self, decision: Decision) -> None:
        assert decision.handoff
        name = decision.handoff.agent
        if name not in self.workers:
            raise UnknownWorker(
                f"Task {self.task_id} was handed to {name!r}, but run() has no worker of that name "
                f"(it has {', '.join(map(repr, self.workers)) or 'none'}). Pass workers={{{name!r}: …}}.",
                replace(decision, brief=from_document(decision.brief, self.original_brief)),
            )
        self.work = self.workers[name]
        self.handed_to = name
        payload = decision.handoff.payload
        self.next_attempt.payload = _payload_in(decision.brief) if payload is None else payload

    def _adopt_attempts(self, progress: Json) -> None:
        """Carry on from the attempts that other processes made, unless they worked on another brief."""
        latest = progress["latest_attempt"]
        is_same = latest is not None and is_same_brief(latest["next_brief"], self.next_attempt.brief)
        if is_same and not self._last_value:
            self.next_attempt.brief = latest["next_brief"]
            self.next_attempt.suggestion = latest["suggestion"]
        is_resumed = is_same or progress["resubmit"]
        for item in progress["salvaged"]:
            self._salvage(item["attempt"], item["result"] if is_resumed else None)
        if is_resumed and self.next_attempt.resume_state is None:
            self.next_attempt.resume_state = progress["resume_state"]

    def _salvage(self, attempt_number: int, result: Any) -> None:
        self._salvaged_after = attempt_number
        if result is not None:
            self.next_attempt.salvaged = merge_salvaged(self.next_attempt.salvaged, result)

    async def _make_attempt(self) -> Done[BriefT] | None:
        attempt = replace(self.next_attempt, report=self.fields.copy())
        attempt._run = self
        try:
            value, self._last_error = await self._call_work(attempt)
        except TeamConflict:
            return None
        except Taken as taken:
            # Another copy of the job has an approval that this attempt asked for.
            before = self._position()
            if (done := await self._catch_up()) or self._position() != before:
                return done
            value, self._last_error = _abandoned(taken), None
        verdict = attempt._check_in_verdict
        if verdict is None:
            outcome = outcome_fields(value) if self._last_error is None else {"error": self._last_error}
            verdict = await self._report(attempt.brief, {**attempt.report, **outcome})
        self._last_value = {verdict.get("attempt", 0): value}
        self.next_attempt.resume_state = attempt.report.get("resume_state", attempt.resume_state)
        return await self._follow_verdict(verdict, value)

    async def _report(self, brief: Json, fields: Json) -> Json:
        return await self.core.report_work(brief, {**fields, "task_id": self.task_id, "resumed_round": self.round})

    def _position(self) -> tuple[int, int | None]:
        return self.progress["round"], (self.progress["latest_attempt"] or {}).get("attempt")

    async def _call_work(self, attempt: Attempt) -> tuple[Any, BaseException | None]:
        """Call `work` and return its value and its exception. Both are None if a check-in interrupted it."""
        brief = self._brief_with_guidance()
        watch_spans()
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
            if trace_id := trace_id_for(attempt.report.get("trace_id")):
                attempt.report["trace_id"] = trace_id
            CURRENT_ATTEMPT.reset(token)

    async def _follow_verdict(self, verdict: Json, value: Any) -> Done[BriefT] | None:
        if verdict.get("salvaged_result") is not None:
            self._salvage(verdict["attempt"], restore(verdict["salvaged_result"], as_dict(value)))
        match verdict["action"]:
            case "complete":
                return Done(value, from_document(self.next_attempt.brief, self.original_brief), self.task_id)
            case "stop":
                raise Stopped(verdict["reason"], self._brief_with_guidance()) from self._last_error
            case "escalate":
                return None
        self.next_attempt.brief = verdict.get("amended_brief") or self.next_attempt.brief
        self.next_attempt.suggestion = verdict.get("modification_suggestion")
        if verdict["action"] == "skip_operation":
            self.next_attempt.suggestion = self.next_attempt.suggestion or verdict["reason"]
        if delay := verdict.get("retry_delay_seconds"):
            if not self.waits:
                self._park_for(delay, "triage says to retry then")
            await self._sleep(delay)
        return None

    def _brief_with_guidance(self) -> Any:
        """Return the brief for `work`, with the guidance added to its `context`.

        Reports send the brief without the guidance, so that stale guidance never comes back from the server.
        """
        guidance = {name: getattr(self.next_attempt, name) for name in ("message", "suggestion", "salvaged", "payload")}
        additions = {f"_{name}": value for name, value in guidance.items() if value is not None}
        return from_document(with_context(self.next_attempt.brief, additions), self.original_brief)


def _payload_in(brief: Json) -> Any:
    """A turn's payload, which an operator can amend."""
    context = brief.get("context")
    return context.get("_payload") if isinstance(context, dict) else None


def _abandoned(taken: Taken) -> Json:
    """The result that asks a person about a take that never lapses, and whose holder has gone silent."""
    blocker = (
        f"Another process took the decision on escalation {taken.escalation_id}, and hasn't reported since. "
        "Check whether it carried the decision out before you resubmit."
    )
    return {"status": "blocked", "blockers": [blocker]}
