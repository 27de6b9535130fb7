"""What the three `run_agent` functions share: a framework's conversation as the `work` of the one loop.

Every failure and every pause is reported with the conversation as its `transcript`, which is stored redacted, and with
a little bookkeeping as its `resume_state`. Another process continues from those two.
"""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NoReturn, TypeVar

from ._adapting import Report, collect_decisions, escalate_pause, join_notes
from ._attempt import Attempt, current_attempt
from ._briefs import explicit_task_id, without_retry_fields
from ._core import Core
from ._escalation import wait_for_decision
from ._exceptions import Aborted, Parked, Refused, Taken, Withdrawn
from ._http import logger
from ._io import run_sync
from ._json import digest, dumps, encode
from ._run import Run
from ._types import APPROVER_FIELDS, CONTEXT_FIELDS, AgentFields, Decision, Done, Json

T = TypeVar("T")

DEFAULT_TASK = "Run the agent"  # For an input without text.
NOT_RUN = "Error: this call was not made, because the run stopped first. Make it again if it is still needed."
# How long a copy that can't carry out a decision gives another copy to take it.
HANDOVER_SECONDS = 3.0
# These describe an attempt, which a pause is not.
_ATTEMPT_FIELDS = ("operation", "evidence", "confidence", "cost_usd")
_SAVED_FIELDS = ("transcript", "resume_state")


class StopRun(Exception):
    """Raised by a hook, to leave the framework's loop between two steps."""


class AwaitingDecision(Exception):
    """Exits a tool whose check-in escalated. To the framework it is a tool error, so the other results are kept."""


class HistoryLost(Exception):
    """The conversation can't be continued. The message says why."""


@dataclass(frozen=True)
class Finished:
    """The framework's result, and its final output. Only the output is reported, as a result is stored unmasked."""

    result: Any
    output: Any


class Conversation(ABC):
    """One framework's side of `run_agent`."""

    failed_tool: str | None = None  # The tool whose error `advance` last raised.
    memo: Any = None  # Small JSON that another process needs besides the history.

    @abstractmethod
    async def start(self, job: str) -> None:
        """Begin at the caller's input. `job` is the same in each process that works on this job."""

    @abstractmethod
    async def restore(self, job: str, history: list[Any] | None, requests: list[Report]) -> None:
        """Continue from a stored history, which is paused if there are `requests`. May raise `HistoryLost`."""

    @abstractmethod
    async def advance(self, decisions: list[Decision], note: str | None) -> Finished | list[Report]:
        """Apply the decisions on the pause, tell the model the note, and run until the end or the next pause."""

    @abstractmethod
    def history(self) -> list[Any]: ...

    async def pending(self, requests: list[Report], *, may_have_run: bool) -> list[Report]:
        """Return the requests to decide before advancing, given those that were last reported."""
        return requests

    def objection(self, index: int, decision: Decision) -> str | None:
        """Return a question that asks again, if the framework would refuse the decision. May raise `Aborted`."""
        return None

    async def shared_result(self, output: Any) -> Any:
        """Return the result for a job that another process finished."""
        return output


def failure_text(error: BaseException | str) -> str:
    """The result that the model sees for a failed call, if the run continues."""
    text = error if isinstance(error, str) else f"{type(error).__name__}: {error}"
    return f"Error: {text}\nTry this call again, corrected if need be, unless told otherwise."


async def run_agent(
    core: Core, conversation: Conversation, task: str, fields: AgentFields, *, wait: bool
) -> Done[Json]:
    if unknown := fields.keys() - (AgentFields.__annotations__.keys() - set(_SAVED_FIELDS)):
        names = ", ".join(map(repr, sorted(unknown)))
        raise TypeError(f"run_agent() has no argument {names}. The framework's own arguments go in `options`.")
    brief = {"task": task}
    task_id = explicit_task_id(brief, fields)
    if task_id is None and not wait:
        raise ValueError("With wait=False, run_agent() needs a task_id, by which the next call finds the job.")
    # An id derived from the request would let two users with the same words continue each other's conversation.
    attempt = Attempt(task_id or uuid.uuid4().hex, brief)
    job = _AgentRun(core, conversation, attempt, {**fields, "task_id": attempt.task_id}, waits=wait)
    done = await job.run_until_done()
    if job.finished and done.result is job.reported:
        return replace(done, result=job.finished.result)
    if done.decision is None:
        return replace(done, result=await conversation.shared_result((done.result or {}).get("output")))
    return done


class _AgentRun(Run[Json]):
    """`state` is the `resume_state` that goes with the conversation in memory.

    At a pause it is the same in every copy of the job, and it is part of the idempotency key. So copies that make the
    same request share one escalation, even though their models gave the call different ids.
    """

    def __init__(
        self, core: Core, conversation: Conversation, attempt: Attempt, fields: AgentFields, *, waits: bool
    ) -> None:
        work = self._converse if core.http.io.is_async else lambda brief: run_sync(self._converse(brief))
        others: Any = {name: value for name, value in fields.items() if name not in APPROVER_FIELDS}
        super().__init__(core, attempt.brief, attempt, work, {}, others, waits=waits)
        self.approver_fields: Json = {name: value for name, value in fields.items() if name in APPROVER_FIELDS}
        self.conversation = conversation
        self.state: Json = {}
        self.finished: Finished | None = None
        self.reported: Json | None = None

    def interruption(self) -> BaseException:
        return AwaitingDecision("The call stopped at a check-in, for a person to decide.")

    async def _call_work(self, attempt: Attempt) -> tuple[Any, BaseException | None]:
        """Store the conversation even if a tool checks in or asks a question, which doesn't report it."""
        try:
            outcome = await super()._call_work(attempt)
        except Parked:
            if "resume_state" in attempt.report and not self.state["requests"]:
                await self._report(attempt.brief, {name: attempt.report.get(name) for name in _SAVED_FIELDS})
            raise
        if isinstance(outcome[1], AwaitingDecision):
            attempt._check_in_verdict = None  # So the attempt is reported, and joins that escalation.
        return outcome

    def _position(self) -> Any:
        # The holder of an approval may get as far as the next pause without reporting an attempt.
        return super()._position(), self.progress["resume_state"]

    def _has_ended(self, progress: Json) -> bool:
        """A repeated wake-up gets the ended job's outcome, but another input with the same id is a new job."""
        if not super()._has_ended(progress):
            return False
        stored = progress["resume_state"]
        if self._job is not None or progress["ended"]["uncollected"] or not isinstance(stored, dict):
            return True
        if stored.get("job") == progress["job"]:  # The next job has paused, without reporting an attempt.
            return False
        if "input" not in stored or self.original_brief["task"] == DEFAULT_TASK:
            return True
        return digest(self.original_brief) in (stored["input"], stored.get("task"))

    async def _converse(self, _: Json) -> Json:
        attempt = current_attempt()
        try:
            await self._load()
            await self._run_to_end(attempt)
        except HistoryLost as lost:
            return await self._ask_to_start_over(attempt, str(lost))
        assert self.finished
        self.reported = {"status": "done", "output": encode(self.finished.output)}
        return self.reported

    async def _load(self) -> None:
        stored = self.progress["resume_state"]
        is_stored = isinstance(stored, dict) and "step" in stored and stored.get("job") == self.progress["job"]
        if is_stored and stored.get("input") not in (None, digest(self.original_brief)) and not self.state:
            logger.warning("Task %s has an unfinished job with another input, which comes first.", self.task_id)
        if self.state.get("job") == self.progress["job"] and self.state["step"] > (stored["step"] if is_stored else 0):
            return  # The decision came before this conversation was reported.
        if not is_stored:
            await self._start()
        elif "lost" in stored:
            if stored["round"] == self.progress["round"]:
                raise HistoryLost(stored["lost"])
            await self._start(stored["step"])
        elif stored != self.state:
            self.state = stored
            self.conversation.memo = stored["memo"]
            await self.conversation.restore(self._job_name, await self._fetch_history(), stored["requests"])

    async def _start(self, step: int = 0) -> None:
        task = digest(self.original_brief)
        self.state = {"job": self.progress["job"], "round": self.progress["round"], "step": step, "requests": []}
        # The last two say what the model has been told: which task, and the message of which round.
        self.state |= {"input": task, "task": task, "told_round": 0, "memo": None}
        await self.conversation.start(self._job_name)

    @property
    def _job_name(self) -> str:
        return f"{self.task_id}#{self.progress['job']}"

    async def _fetch_history(self) -> list[Any] | None:
        """Return the stored messages, or None unless they are whole and belong to `state`."""
        try:
            transcript = (await self.core.http.get("/tasks/transcript", task_id=self.task_id))["transcript"]
        except Refused as error:
            if error.status_code != 404:
                raise
            return None
        if not isinstance(transcript, dict) or transcript.get("step") != self.state["step"]:
            return None
        messages = transcript.get("messages")
        return messages if transcript.get("shape") == _shape(messages) else None

    async def _run_to_end(self, attempt: Attempt) -> None:
        is_same_round = self.state["round"] == self.progress["round"]
        suggestion = None if self.state["requests"] else attempt.suggestion
        requests = await self.conversation.pending(self.state["requests"], may_have_run=is_same_round)
        is_reported = is_same_round and encode(requests) == self.state["requests"]
        while True:
            if requests:
                self._save(attempt, requests, is_new=not is_reported)
            try:
                decisions = await self._decide(attempt) if requests else []
            except (Aborted, Withdrawn):
                if self.state["input"] == digest(self.original_brief):
                    raise
                # Neither ends the job on the server, but the request must not block the thread's next input.
                await self._start(self.state["step"])
                decisions = []
            note = join_notes(self._guidance(attempt), suggestion)
            self.conversation.failed_tool = None
            try:
                outcome = await self.conversation.advance(decisions, note)
            except Exception:
                self._save(attempt, [])
                if self.conversation.failed_tool and not attempt.report.get("operation"):
                    attempt.report["operation"] = {"name": self.conversation.failed_tool}
                raise
            if isinstance(outcome, Finished):
                self.finished = outcome
                self._save(attempt, [])
                return
            requests = outcome
            is_reported = False
            suggestion = None

    def _guidance(self, attempt: Attempt) -> str | None:
        """Return what the model hasn't yet been told of the task's amendments and the operator's message."""
        brief = without_retry_fields(attempt.brief)
        brief = {name: value for name, value in brief.items() if value not in (None, {})}
        task = brief["task"] if brief.keys() == {"task"} else dumps(brief).decode()
        is_amended = digest(brief) != self.state["task"]
        has_message = attempt.message and self.progress["round"] != self.state["told_round"]
        self.state = {**self.state, "task": digest(brief), "told_round": self.progress["round"]}
        return join_notes(
            f"The task has changed. Keep what is done, and go on with this: {task}" if is_amended else None,
            f"An operator says: {attempt.message}" if has_message else None,
        )

    def _save(self, attempt: Attempt, requests: list[Report], *, is_new: bool = True) -> None:
        """Put the conversation into the attempt's next report."""
        if is_new:
            self.state = self.state | {
                "round": self.progress["round"],
                "step": self.state["step"] + 1,
                "requests": encode(requests),
                "memo": self.conversation.memo,
                "writer": None if requests else uuid.uuid4().hex,
            }
        messages = encode(self.conversation.history())
        attempt.report["transcript"] = {"messages": messages, "step": self.state["step"], "shape": _shape(messages)}
        attempt.report["resume_state"] = self.state

    async def _decide(self, attempt: Attempt) -> list[Decision]:
        requests = self.state["requests"]

        async def ask_again(index: int, escalation_id: str, decision: Decision) -> str | None:
            question = self.conversation.objection(index, decision)
            return question and await self._escalate(attempt, requests[index], escalation_id, question=question)

        return await collect_decisions(self.core, await self._escalate_all(attempt), take=True, ask_again=ask_again)

    async def _escalate_all(self, attempt: Attempt) -> list[str]:
        return [await self._escalate(attempt, request, index) for index, request in enumerate(self.state["requests"])]

    async def _escalate(self, attempt: Attempt, request: Report, position: Any, **changes: Any) -> str:
        brief, own_fields = request
        fields: Json = {name: value for name, value in self.fields.items() if name not in _ATTEMPT_FIELDS}
        if (encode(fields.get("on_timeout")) or {}).get("action") != "abort":
            fields["on_timeout"] = None  # It is meant for failures: only a person approves.
        fields |= {name: attempt.report.get(name) for name in ("transcript", *CONTEXT_FIELDS)}
        fields["resume_state"] = self.state
        return await escalate_pause(self.core, (brief, fields | self.approver_fields | own_fields | changes), position)

    async def _ask_to_start_over(self, attempt: Attempt, reason: str) -> Json:
        """Return the result that asks a person, unless a copy that still has the conversation carries on."""
        if self.state.get("requests") and self.state["round"] == self.progress["round"]:
            for escalation_id in await self._escalate_all(attempt):
                await wait_for_decision(self.core, escalation_id, None)
            await self.core.http.io.sleep(HANDOVER_SECONDS)
        now = await self.core.resume(self.task_id)
        stored = self.progress["resume_state"]
        self.state = {}
        has_moved = any(now[name] != self.progress[name] for name in ("round", "resume_state"))
        taken = {lease["escalation_id"] for lease in now["leases"]} - set(self.leases.held)
        if has_moved or taken:
            raise Taken(min(taken, default=""))  # The loop catches up with that copy.
        attempt.report["resume_state"] = {
            "job": now["job"],
            "round": now["round"],
            "step": stored["step"],
            "lost": reason,
        }
        blocker = (
            f"The agent can't continue its conversation: {reason}. "
            "A resubmit starts it over, and may repeat calls that it has already made."
        )
        return {"status": "blocked", "blockers": [blocker]}


def missing_history() -> NoReturn:
    raise HistoryLost("its stored transcript is missing, or was trimmed to fit the size limit")


def pop_call(unanswered: dict[str, T], call: Json, describe: Callable[[T], tuple[str, Any]]) -> T:
    """Remove and return a stored history's call for a request. Masked arguments differ, so then go by order."""
    named = [call_id for call_id, item in unanswered.items() if describe(item)[0] == call["name"]]
    if not named:
        raise HistoryLost(f"the call to {call['name']} isn't a function call in its stored transcript")
    return unanswered.pop(next((each for each in named if describe(unanswered[each])[1] == call["args"]), named[0]))


def _shape(messages: Any) -> str:
    """Count the values, and the texts that were cut. Trimming changes these counts, and masking doesn't."""
    values = list(_walk(messages))
    cuts = sum(isinstance(value, str) and ("trimmed …]" in value or "trimmed here" in value) for value in values)
    return f"{len(values)}/{cuts}"


def _walk(document: Any) -> Iterator[Any]:
    yield document
    if isinstance(document, dict | list):
        for item in document.values() if isinstance(document, dict) else document:
            yield from _walk(item)
