"""`Agency` and `AsyncAgency`: two thin fronts for the same coroutines."""

import math
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Self, TypeVar, Unpack

from . import _run, _supervising
from ._asking import approval_report, question_report
from ._briefs import from_document, to_document
from ._core import Core
from ._errors import Modules, Phases, module_names
from ._escalation import AsyncEscalation, BaseEscalation, Escalation
from ._http import Http, bearer_token, server_url
from ._io import IO, AsyncIO, BlockingIO, finish
from ._run import Work
from ._types import BriefT, Decision, Done, EscalationFields, Json, ReportFields, Verdict

E = TypeVar("E", bound=BaseEscalation)
Error = BaseException | str | Mapping[str, Any] | None


class Client:
    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        local_modules: Modules = (),
        api_modules: Modules = (),
        retry_seconds: float | None = 600,
    ) -> None:
        """
        Args:
            url: The server's address. Default: `AGENCY_URL`.
            token: The agent's token. Default: `AGENCY_TOKEN`.
            local_modules: Your own processing. An exception through these alone is a bug, and is not retried.
            api_modules: Your code that calls APIs.
            retry_seconds: How long to repeat a request that gets no answer; None for ever.
        """
        self.url = server_url(url)
        token = bearer_token(token)
        phases = Phases(module_names(local_modules), module_names(api_modules))
        seconds = math.inf if retry_seconds is None else retry_seconds
        # Both, so that an adapter works with either client, whichever way its framework calls it.
        self._blocking, self._awaiting = (Core(Http(io, self.url, token, seconds), phases) for io in self._ios())

    def _ios(self) -> tuple[IO, IO]:
        return BlockingIO(), AsyncIO()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.url!r})"


class Agency(Client):
    """The blocking client. Threads can share one, and it holds nothing that needs closing."""

    def escalate(
        self, brief: Any, *, error: Error = None, result: Any = None, **fields: Unpack[EscalationFields]
    ) -> Escalation:
        """Ask for a decision on a failure, without triage."""
        return self._file(to_document(brief), {**fields, "error": error, "result": result}, brief)

    def ask(self, question: str, *, brief: Any = None, **fields: Unpack[EscalationFields]) -> Escalation:
        """Ask a question. The answer is a resolve's `result` or `message`."""
        return self._file(*question_report(question, brief, fields), brief)

    def request_approval(
        self,
        name: str,
        args: Any = None,
        *,
        question: str | None = None,
        brief: Any = None,
        **fields: Unpack[EscalationFields],
    ) -> Escalation:
        """Ask a person whether a call may be made. See the decision's `approved` and `args`."""
        return self._file(*approval_report(name, args, question, brief, fields), {"call": {"args": args}})

    def handle(
        self, brief: BriefT, result: Any = None, *, error: Error = None, **fields: Unpack[ReportFields]
    ) -> Verdict[BriefT, Escalation]:
        """Report one attempt, and get triage's verdict. With neither result nor error, it is a check-in."""
        return finish(_handle(self._blocking, Escalation, brief, {**fields, "result": result, "error": error}))

    def run(
        self,
        brief: BriefT,
        work: Work[BriefT],
        workers: Mapping[str, Work[BriefT]] | None = None,
        **fields: Unpack[ReportFields],
    ) -> Done[BriefT]:
        """Call `work(brief)` and obey each verdict and decision, until it succeeds, is resolved or is `Aborted`.

        `workers` maps the names of other agents to their functions, for handoffs.
        """
        return finish(_run.run(self._blocking, brief, work, workers, fields))

    def check_in(self, confidence: float) -> None:
        """Inside `work`: say how sure you are, from 0 to 1. If that escalates, `work` is left here."""
        finish(_run.check_in(self._blocking, confidence))

    def get(self, escalation_id: str) -> Escalation:
        """The escalation with this id."""
        return Escalation(self._blocking, finish(self._blocking.escalation(escalation_id)))

    def find(self, task_id: str | int) -> Escalation | None:
        """The task's newest escalation."""
        found = finish(self._blocking.find(task_id))
        return Escalation(self._blocking, found) if found else None

    def inbox(self, wait: float = 0) -> list[Escalation]:
        """The escalations that wait on this agent as a supervisor, as soon as there is one or after `wait` seconds."""
        return [Escalation(self._blocking, item) for item in finish(_supervising.inbox(self._blocking, wait))]

    def supervise(self, decide: Callable[[Escalation], Decision | None], *, timeout: float | None = None) -> None:
        """Call `decide` for each escalation that reaches the inbox. None, or an exception, passes it up."""
        finish(_supervising.supervise(self._blocking, decide, Escalation, timeout))

    def _file(self, brief: Json, fields: Json, like: Any) -> Escalation:
        return Escalation(self._blocking, finish(self._blocking.escalate(brief, fields)), like)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        return None


class AsyncAgency(Client):
    """`Agency` for asyncio, with every method awaited. A plain function as `work` or `decide` runs in a thread."""

    async def escalate(
        self, brief: Any, *, error: Error = None, result: Any = None, **fields: Unpack[EscalationFields]
    ) -> AsyncEscalation:
        return await self._file(to_document(brief), {**fields, "error": error, "result": result}, brief)

    async def ask(self, question: str, *, brief: Any = None, **fields: Unpack[EscalationFields]) -> AsyncEscalation:
        return await self._file(*question_report(question, brief, fields), brief)

    async def request_approval(
        self,
        name: str,
        args: Any = None,
        *,
        question: str | None = None,
        brief: Any = None,
        **fields: Unpack[EscalationFields],
    ) -> AsyncEscalation:
        return await self._file(*approval_report(name, args, question, brief, fields), {"call": {"args": args}})

    async def handle(
        self, brief: BriefT, result: Any = None, *, error: Error = None, **fields: Unpack[ReportFields]
    ) -> Verdict[BriefT, AsyncEscalation]:
        return await _handle(self._awaiting, AsyncEscalation, brief, {**fields, "result": result, "error": error})

    async def run(
        self,
        brief: BriefT,
        work: Work[BriefT],
        workers: Mapping[str, Work[BriefT]] | None = None,
        **fields: Unpack[ReportFields],
    ) -> Done[BriefT]:
        return await _run.run(self._awaiting, brief, work, workers, fields)

    async def check_in(self, confidence: float) -> None:
        await _run.check_in(self._awaiting, confidence)

    async def get(self, escalation_id: str) -> AsyncEscalation:
        return AsyncEscalation(self._awaiting, await self._awaiting.escalation(escalation_id))

    async def find(self, task_id: str | int) -> AsyncEscalation | None:
        found = await self._awaiting.find(task_id)
        return AsyncEscalation(self._awaiting, found) if found else None

    async def inbox(self, wait: float = 0) -> list[AsyncEscalation]:
        return [AsyncEscalation(self._awaiting, item) for item in await _supervising.inbox(self._awaiting, wait)]

    async def supervise(
        self,
        decide: Callable[[AsyncEscalation], Awaitable[Decision | None] | Decision | None],
        *,
        timeout: float | None = None,
    ) -> None:
        await _supervising.supervise(self._awaiting, decide, AsyncEscalation, timeout)

    async def _file(self, brief: Json, fields: Json, like: Any) -> AsyncEscalation:
        return AsyncEscalation(self._awaiting, await self._awaiting.escalate(brief, fields), like)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        return None


async def _handle(core: Core, wrap: type[E], brief: BriefT, fields: Json) -> Verdict[BriefT, E]:
    answer = await core.attempt(to_document(brief), fields)
    return Verdict(
        action=answer["action"],
        reason=answer["reason"],
        task_id=answer["task_id"],
        attempt=answer["attempt"],
        failure_type=answer.get("failure_type"),
        error_class=answer.get("error_class"),
        retry_delay_seconds=answer.get("retry_delay_seconds") or 0,
        modification_suggestion=answer.get("modification_suggestion"),
        amended_brief=from_document(answer.get("amended_brief"), brief),
        salvaged_result=answer.get("salvaged_result"),
        escalation=wrap(core, answer["escalation"], brief) if answer.get("escalation") else None,
        warnings=tuple(answer["warnings"]),
    )
