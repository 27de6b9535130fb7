"""The public clients. `Agency` and `AsyncAgency` are thin wrappers around the same coroutines."""

import math
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Self, TypeVar, Unpack

from . import _check_ins, _run, _supervising
from ._asking import approval_report, question_report
from ._briefs import from_document, to_document
from ._core import Core
from ._errors import Modules, PhaseModules, module_names
from ._escalation import AsyncEscalation, BaseEscalation, Escalation
from ._http import Http, bearer_token, server_url
from ._io import IO, AsyncIO, BlockingIO, run_sync
from ._run import Work
from ._types import BriefT, Decision, Done, EscalationFields, Json, ReportFields, Verdict

EscalationT = TypeVar("EscalationT", bound=BaseEscalation)
Error = BaseException | str | Mapping[str, Any] | None


class Client:
    """The configuration shared by `Agency` and `AsyncAgency`."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        local_modules: Modules = (),
        api_modules: Modules = (),
        retry_seconds: float | None = 600,
    ) -> None:
        """Configure the client. No request is sent yet.

        Args:
            url: The server's URL. Default: the environment variable `AGENCY_URL`.
            token: The agent's token. Default: the environment variable `AGENCY_TOKEN`.
            local_modules: Your own processing code, as modules or their names. An exception whose traceback passes
                through these and none of `api_modules` counts as a bug, and is escalated without a retry.
            api_modules: The modules that call APIs, or their names.
            retry_seconds: How long to retry a request after a connection error, a 5xx, a 408 or a 429.
                None retries forever.

        Raises:
            ValueError: The URL or the token is missing or malformed.
        """
        self.url = server_url(url)
        token = bearer_token(token)
        phase_modules = PhaseModules(module_names(local_modules), module_names(api_modules))
        seconds = math.inf if retry_seconds is None else retry_seconds
        # Each client has both cores, so an adapter works with either client whether its framework is sync or async.
        sync_io, async_io = self._make_ios()
        self._sync_core = Core(Http(sync_io, self.url, token, seconds), phase_modules)
        self._async_core = Core(Http(async_io, self.url, token, seconds), phase_modules)

    def _make_ios(self) -> tuple[IO, IO]:
        return BlockingIO(), AsyncIO()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.url!r})"


class Agency(Client):
    """The blocking client. It is thread-safe and doesn't need to be closed.

    A brief describes a task. It is a string, or a dict, dataclass or pydantic model with a `task` (or a `goal`).
    Verdicts and decisions return it in the type that you passed.

    Methods that send a report take its optional fields as keyword arguments: `task_id`, `operation`, `evidence`,
    `confidence`, `cost_usd`, `transcript`, `severity`, `labels`, `summary`, `timeout_seconds`, `on_timeout`,
    `callback_url`, `resume_state`, `attachments`, `links` and `trace_id`. `escalate`, `ask` and `request_approval` also
    take `attempts`, `allowed_actions`, `editable`, `result_schema` and `key` (an idempotency key). `request_approval`
    also takes `approvers` (user names) and `approvals_required`.

    An attachment is a `Path`, bytes, an open file, a text or a `(name, content)` pair. A string is never read as a
    path. `trace_id` defaults to the current OpenTelemetry trace.

    A call raises `Refused` if the server rejects the request, and `Unreachable` if the server is unavailable for
    longer than `retry_seconds`.
    """

    def escalate(
        self, brief: Any, *, error: Error = None, result: Any = None, **fields: Unpack[EscalationFields]
    ) -> Escalation:
        """Escalate a failure without triage. Call `wait()` on the returned escalation to get the decision.

        `error` is an exception, a message or a dict of error fields. `result` is what the failed attempt produced.
        Repeating the call, even after a restart, returns the same escalation while it is open.
        """
        return self._escalate(to_document(brief), {**fields, "error": error, "result": result}, brief)

    def ask(self, question: str, *, brief: Any = None, **fields: Unpack[EscalationFields]) -> Escalation:
        """Ask a question. Call `wait()` on the returned escalation: a resolve's `result` or `message` is the answer.

        Inside the `work` of `run`, a question without a `brief` belongs to the running task.
        """
        return self._escalate(*question_report(question, brief, fields), brief)

    def request_approval(
        self,
        name: str,
        args: Any = None,
        *,
        question: str | None = None,
        brief: Any = None,
        **fields: Unpack[EscalationFields],
    ) -> Escalation:
        """Ask a person to approve calling the tool `name` with `args`.

        Call `wait()` on the returned escalation, then check the decision's `approved`. Make the call with the
        decision's `args`, which include any edits. Inside the `work` of `run`, a request without a `brief` belongs to
        the running task.
        """
        return self._escalate(*approval_report(name, args, question, brief, fields), {"call": {"args": args}})

    def handle(
        self, brief: BriefT, result: Any = None, *, error: Error = None, **fields: Unpack[ReportFields]
    ) -> Verdict[BriefT, Escalation]:
        """Report one attempt and return triage's verdict. Use this if you have your own retry loop.

        Only a `result` whose `status` is "done" or "passed" counts as a success. A report with neither `result` nor
        `error` is a check-in. If the verdict's action is "escalate", wait on its `escalation`.
        """
        return run_sync(_handle(self._sync_core, Escalation, brief, {**fields, "result": result, "error": error}))

    def run(
        self,
        brief: BriefT,
        work: Work[BriefT],
        workers: Mapping[str, Work[BriefT]] | None = None,
        *,
        wait: bool = True,
        **fields: Unpack[ReportFields],
    ) -> Done[BriefT]:
        """Call `work(brief)`, report each attempt and follow each verdict and decision until the task ends.

        Give each job its own `task_id`. `run` resumes an unfinished task with that id: it waits for an open failure,
        and obeys a decision that no process has collected. If two copies of a job get a resubmit, one carries it out
        and the other shares its outcome.

        Args:
            brief: The task.
            work: Makes one attempt. Raising an exception is a failure. Returning is a success, unless the value's
                `status`, `error`, `blockers` or `blocking_issues` says otherwise. See also `current_attempt`.
            workers: The functions of other agents by agent name, for handoffs.
            wait: False raises `Parked` instead of sleeping or waiting.

        Returns:
            A `Done`, once `work` succeeds or a decision resolves the task.

        Raises:
            Aborted: A decision aborted the task.
            Parked: `wait` is false, and the task has to wait. Call `run` again later, from any process.
            Stopped: The process is shutting down.
            UnknownWorker: A handoff names an agent that isn't in `workers`.
            Withdrawn: The task's escalation was withdrawn.
        """
        return run_sync(_run.run(self._sync_core, brief, work, workers, fields, wait=wait))

    def check_in(self, confidence: float, *, wait: bool = False) -> None:
        """Report the current attempt's confidence, from 0 to 1. Call this only inside the `work` of `run`.

        Returns if triage says to continue. If triage escalates, this exits `work` as an exception would, and `run`
        waits for the decision. With `wait`, it waits here instead, and returns if a person says to go ahead. Any other
        decision still exits `work`.
        """
        run_sync(_check_ins.check_in(self._sync_core, confidence, wait=wait))

    def get(self, escalation_id: str) -> Escalation:
        """Fetch an escalation by its id."""
        return Escalation(self._sync_core, run_sync(self._sync_core.get_escalation(escalation_id)))

    def find(self, task_id: str | int) -> Escalation | None:
        """Fetch the task's newest escalation, or return None if it has none."""
        found = run_sync(self._sync_core.find(task_id))
        return Escalation(self._sync_core, found) if found else None

    def callback_secret(self) -> str:
        """Fetch the secret that signs this agent's callbacks, for `verify_callback`."""
        return run_sync(self._sync_core.callback_secret())

    def inbox(self, wait: float = 0) -> list[Escalation]:
        """Fetch the escalations that are waiting for this agent as their supervisor.

        If there are none, wait up to `wait` seconds for one to arrive.
        """
        return [Escalation(self._sync_core, item) for item in run_sync(_supervising.inbox(self._sync_core, wait))]

    def supervise(self, decide: Callable[[Escalation], Decision | None], *, timeout: float | None = None) -> None:
        """Call `decide` for each escalation that reaches the inbox, and submit the decision that it returns.

        If `decide` returns None or raises an exception, the escalation is passed up one level. Runs for `timeout`
        seconds, or forever if that is None.
        """
        run_sync(_supervising.supervise(self._sync_core, decide, Escalation, timeout))

    def _escalate(self, brief: Json, fields: Json, like: Any) -> Escalation:
        return Escalation(self._sync_core, run_sync(self._sync_core.escalate(brief, fields)), like)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        return None


class AsyncAgency(Client):
    """The asyncio client. It has the same methods as `Agency`, as coroutines.

    `work` and `decide` may be async or plain functions. A plain function runs in a thread.
    """

    async def escalate(
        self, brief: Any, *, error: Error = None, result: Any = None, **fields: Unpack[EscalationFields]
    ) -> AsyncEscalation:
        """Escalate a failure without triage. See `Agency.escalate`."""
        return await self._escalate(to_document(brief), {**fields, "error": error, "result": result}, brief)

    async def ask(self, question: str, *, brief: Any = None, **fields: Unpack[EscalationFields]) -> AsyncEscalation:
        """Ask a question. See `Agency.ask`."""
        return await self._escalate(*question_report(question, brief, fields), brief)

    async def request_approval(
        self,
        name: str,
        args: Any = None,
        *,
        question: str | None = None,
        brief: Any = None,
        **fields: Unpack[EscalationFields],
    ) -> AsyncEscalation:
        """Ask a person to approve a tool call. See `Agency.request_approval`."""
        return await self._escalate(*approval_report(name, args, question, brief, fields), {"call": {"args": args}})

    async def handle(
        self, brief: BriefT, result: Any = None, *, error: Error = None, **fields: Unpack[ReportFields]
    ) -> Verdict[BriefT, AsyncEscalation]:
        """Report one attempt and return triage's verdict. See `Agency.handle`."""
        return await _handle(self._async_core, AsyncEscalation, brief, {**fields, "result": result, "error": error})

    async def run(
        self,
        brief: BriefT,
        work: Work[BriefT],
        workers: Mapping[str, Work[BriefT]] | None = None,
        *,
        wait: bool = True,
        **fields: Unpack[ReportFields],
    ) -> Done[BriefT]:
        """Call `work(brief)` and follow each verdict and decision until the task ends. See `Agency.run`."""
        return await _run.run(self._async_core, brief, work, workers, fields, wait=wait)

    async def check_in(self, confidence: float, *, wait: bool = False) -> None:
        """Report the current attempt's confidence, from 0 to 1. See `Agency.check_in`."""
        await _check_ins.check_in(self._async_core, confidence, wait=wait)

    async def get(self, escalation_id: str) -> AsyncEscalation:
        """Fetch an escalation by its id."""
        return AsyncEscalation(self._async_core, await self._async_core.get_escalation(escalation_id))

    async def find(self, task_id: str | int) -> AsyncEscalation | None:
        """Fetch the task's newest escalation, or return None if it has none."""
        found = await self._async_core.find(task_id)
        return AsyncEscalation(self._async_core, found) if found else None

    async def callback_secret(self) -> str:
        """Fetch the secret that signs this agent's callbacks, for `verify_callback`."""
        return await self._async_core.callback_secret()

    async def inbox(self, wait: float = 0) -> list[AsyncEscalation]:
        """Fetch the escalations that are waiting for this agent as their supervisor. See `Agency.inbox`."""
        return [AsyncEscalation(self._async_core, item) for item in await _supervising.inbox(self._async_core, wait)]

    async def supervise(
        self,
        decide: Callable[[AsyncEscalation], Awaitable[Decision | None] | Decision | None],
        *,
        timeout: float | None = None,
    ) -> None:
        """Call `decide` for each escalation that reaches the inbox. See `Agency.supervise`."""
        await _supervising.supervise(self._async_core, decide, AsyncEscalation, timeout)

    async def _escalate(self, brief: Json, fields: Json, like: Any) -> AsyncEscalation:
        return AsyncEscalation(self._async_core, await self._async_core.escalate(brief, fields), like)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        return None


async def _handle(
    core: Core, escalation_class: type[EscalationT], brief: BriefT, fields: Json
) -> Verdict[BriefT, EscalationT]:
    response = await core.report_attempt(to_document(brief), fields)
    escalation = response.get("escalation")
    return Verdict(
        action=response["action"],
        reason=response["reason"],
        task_id=response["task_id"],
        attempt=response["attempt"],
        failure_type=response.get("failure_type"),
        error_class=response.get("error_class"),
        retry_delay_seconds=response.get("retry_delay_seconds") or 0,
        modification_suggestion=response.get("modification_suggestion"),
        amended_brief=from_document(response.get("amended_brief"), brief),
        salvaged_result=response.get("salvaged_result"),
        escalation=escalation_class(core, escalation, brief, guides=True) if escalation else None,
        warnings=tuple(response["warnings"]),
    )
