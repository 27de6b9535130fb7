"""Run a Pydantic AI agent through its failures, and send its deferred tool calls to Agency's operators."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from pydantic import ValidationError
from pydantic_ai import (
    DeferredToolRequests,
    DeferredToolResults,
    RunContext,
    ToolApproved,
    ToolDenied,
    capture_run_messages,
)
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.capabilities import AbstractCapability, HandleDeferredToolCalls
from pydantic_ai.exceptions import ToolFailed, UsageLimitExceeded
from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelResponse,
    ToolCallPart,
    ToolReturn,
    UserContent,
    UserPromptPart,
)

from . import _agent_runs
from ._adapting import (
    Report,
    collect_decisions,
    decision_note,
    drive,
    escalate_pause,
    join_notes,
    resolved_value,
    task_text,
    was_edited,
)
from ._agency import Agency, AsyncAgency
from ._agent_runs import (
    DEFAULT_TASK,
    NOT_RUN,
    Conversation,
    Finished,
    HistoryLost,
    StopRun,
    failure_text,
    missing_history,
    pop_call,
)
from ._asking import approval_report
from ._core import Core
from ._io import run_sync
from ._json import encode
from ._tool_calls import INTERRUPTED, close_tool_calls
from ._types import AgentFields, Decision, Done, Json

__all__ = ["arun_agent", "capability", "run_agent"]

Prompt = str | Sequence[UserContent] | None

_APPROVAL_LIMITS = {"allowed_actions": ["resubmit", "abort"], "editable": True}
_EXTERNAL_CALL_LIMITS = {"allowed_actions": ["resolve", "abort"], "editable": False}


def run_agent(
    agency: Agency | AsyncAgency,
    agent: AbstractAgent[Any, Any],
    input: Prompt,
    *,
    options: Mapping[str, Any] | None = None,
    wait: bool = True,
    **fields: Unpack[AgentFields],
) -> Done[Json]:
    """Run the agent to its end, through failures and approvals, without repeating a tool call that succeeded.

    Args:
        agency: Either client.
        agent: The agent. It needs no `capability`.
        input: The user's prompt.
        options: Arguments for `agent.run`, such as `deps`, `usage_limits` and `message_history`.
        wait: False raises `Parked` instead of sleeping or waiting.
        fields: Report fields. Give a `task_id`, so that another process can continue the job.

    Returns:
        A `Done` whose `result` is the `AgentRunResult`, or the result of the decision that resolved the task. Raises
        what `Agency.run` raises.
    """
    return run_sync(_run_agent(agency._sync_core, agent, input, options, wait, fields))


async def arun_agent(
    agency: Agency | AsyncAgency,
    agent: AbstractAgent[Any, Any],
    input: Prompt,
    *,
    options: Mapping[str, Any] | None = None,
    wait: bool = True,
    **fields: Unpack[AgentFields],
) -> Done[Json]:
    """The async version of `run_agent`."""
    return await _run_agent(agency._async_core, agent, input, options, wait, fields)


def capability(
    agency: Agency | AsyncAgency, *, take: bool = False, **fields: Unpack[AgentFields]
) -> HandleDeferredToolCalls[Any]:
    """Return an entry for an agent's `capabilities` that makes each deferred tool call wait for an operator.

    The operator can approve, edit or reject a call that requires approval. For any other deferred call, they supply
    the result or reject it. With `take`, a second copy or a replay of the run raises `Taken` instead of making the
    calls again. `fields` are report fields for each escalation.
    """

    async def handler(context: RunContext[Any], requests: DeferredToolRequests) -> DeferredToolResults:
        core = agency._async_core
        conversation = context.conversation_id or context.run_id
        common = {"task_id": conversation, "transcript": ModelMessagesTypeAdapter.dump_python(context.messages)}
        turn = sum(isinstance(message, ModelResponse) for message in context.messages)
        calls = [*requests.approvals, *requests.calls]
        reports = _reports(requests, _last_prompt(context.messages), {**common, **fields})
        escalation_ids = [
            await escalate_pause(core, report, conversation, turn, call.tool_call_id)
            for call, report in zip(calls, reports, strict=True)
        ]
        results, note = _results(requests, await collect_decisions(core, escalation_ids, take=take))
        if note:
            context.enqueue(note)
        return results

    return HandleDeferredToolCalls(handler=handler)


async def _run_agent(
    core: Core,
    agent: AbstractAgent[Any, Any],
    prompt: Prompt,
    options: Mapping[str, Any] | None,
    wait: bool,
    fields: AgentFields,
) -> Done[Json]:
    conversation = _Conversation(core, agent, prompt, dict(options or {}))
    return await _agent_runs.run_agent(core, conversation, conversation.task, fields, wait=wait)


class _Hooks(AbstractCapability[Any]):
    """Stops a run at a deferred call, or after the step in which a tool failed, so that parallel calls can finish."""

    def __init__(self) -> None:
        self.failure: tuple[str, Exception] | None = None
        self.requests: DeferredToolRequests | None = None

    async def on_tool_execute_error(self, ctx: Any, *, call: ToolCallPart, error: Exception, **_: Any) -> Any:
        self.failure = self.failure or (call.tool_name, error)
        raise ToolFailed(failure_text(error))

    async def before_model_request(self, ctx: Any, request_context: Any) -> Any:
        if self.failure:
            raise StopRun
        return request_context

    async def handle_deferred_tool_calls(self, ctx: Any, *, requests: DeferredToolRequests) -> None:
        self.requests = requests
        raise StopRun


class _Conversation(Conversation):
    def __init__(self, core: Core, agent: AbstractAgent[Any, Any], prompt: Prompt, options: Json) -> None:
        if unsupported := options.keys() & {"conversation", "deferred_tool_results", "run_id"}:
            raise ValueError(f"run_agent() keeps the history itself, so `options` can't have {min(unsupported)!r}.")
        self.core = core
        self.agent = agent
        self.input = prompt
        self.earlier: list[ModelMessage] = list(options.pop("message_history", None) or ())
        self.capabilities = list(options.pop("capabilities", None) or ())
        self.options = options
        self.task = task_text(prompt) or _last_prompt(self.earlier) or DEFAULT_TASK
        self.messages = self.earlier
        self.prompt = prompt  # Until it is in `messages`.
        self.requests = DeferredToolRequests()

    async def start(self, job: str) -> None:
        self.messages = self.earlier
        self.prompt = self.input
        self.memo = None

    async def restore(self, job: str, history: list[Any] | None, requests: list[Report]) -> None:
        if history is None:
            missing_history()
        try:
            self.messages = ModelMessagesTypeAdapter.validate_python(history)
        except ValidationError:
            raise HistoryLost("Pydantic AI can't read its stored transcript") from None
        self.prompt = self.input if self.memo == "not started" else None
        self.requests = _restore_requests(self.messages, requests)

    def history(self) -> list[Any]:
        return list(ModelMessagesTypeAdapter.dump_python(self.messages, mode="json", fallback=encode))

    async def advance(self, decisions: list[Decision], note: str | None) -> Finished | list[Report]:
        results, decision_notes = _results(self.requests, decisions) if decisions else (None, None)
        prompt = self.prompt
        if note := join_notes(decision_notes, note):
            prompt = [*([prompt] if isinstance(prompt, str) else prompt), note] if prompt else note
        hooks = _Hooks()
        error: Exception | None = None
        with capture_run_messages() as messages:
            try:
                run = self.agent.run(
                    prompt,
                    message_history=self.messages,
                    deferred_tool_results=results,
                    capabilities=[hooks, *self.capabilities],
                    **self.options,
                )
                result = await drive(self.core, run)
            except StopRun:
                pass
            except Exception as raised:
                error = raised
        if len(messages) > len(self.messages) or (messages and self.prompt is None):
            self.messages = list(messages)
            self.prompt = None
        self.memo = "not started" if self.prompt else None
        if hooks.failure:
            self.failed_tool, error = hooks.failure
        if error:
            never_ran = hooks.requests or isinstance(error, UsageLimitExceeded)
            self.messages = close_tool_calls(self.messages, NOT_RUN if never_ran else INTERRUPTED)
            raise error
        if hooks.requests:
            self.requests = hooks.requests
            return _reports(hooks.requests, self.task, {})
        return Finished(result, result.output)


def _restore_requests(messages: list[ModelMessage], reports: list[Report]) -> DeferredToolRequests:
    """Find the history's deferred calls, and put back their exact arguments, which may have been masked."""
    requests = DeferredToolRequests()
    if not reports:
        return requests
    unanswered: dict[str, ToolCallPart] = {}
    for part in (part for message in messages for part in message.parts):
        if isinstance(part, ToolCallPart):
            unanswered[part.tool_call_id] = part
        else:
            unanswered.pop(getattr(part, "tool_call_id", ""), None)
    for brief, fields in reports:
        call = pop_call(unanswered, brief["call"], lambda part: (part.tool_name, part.args_as_dict()))
        call.args = brief["call"]["args"]
        (requests.approvals if "resubmit" in fields["allowed_actions"] else requests.calls).append(call)
    return requests


def _last_prompt(messages: Sequence[ModelMessage]) -> str | None:
    prompts = [part for message in messages for part in message.parts if isinstance(part, UserPromptPart)]
    return task_text(prompts[-1].content) if prompts else None


def _reports(requests: DeferredToolRequests, task: str | None, fields: Json) -> list[Report]:
    """Build a request for each approval, and then for each other call."""
    reports = []
    for call in [*requests.approvals, *requests.calls]:
        name = call.tool_name
        external = call in requests.calls
        question = f"What is the result of {name}?" if external else f"May the agent call {name}?"
        # The metadata is the tool's reason for deferring the call.
        metadata = encode(requests.metadata.get(call.tool_call_id) or {})
        reasons = [f"{key}: {value}" for key, value in metadata.items()]
        limits = _EXTERNAL_CALL_LIMITS if external else _APPROVAL_LIMITS
        question = "\n".join([question, *reasons])
        reports.append(approval_report(name, call.args_as_dict(), question, task, fields | limits))
    return reports


def _results(requests: DeferredToolRequests, decisions: list[Decision]) -> tuple[DeferredToolResults, str | None]:
    """Return the results for the framework, and the operators' messages that those can't carry."""
    results = DeferredToolResults()
    notes = []
    for call, decision in zip([*requests.approvals, *requests.calls], decisions, strict=True):
        if call in requests.calls:
            results.calls[call.tool_call_id] = _external_call_result(decision)
        else:
            results.approvals[call.tool_call_id] = _approval_result(decision, call)
        if decision.decided_by:
            results.answered_by[call.tool_call_id] = decision.decided_by["name"]
        notes.append(decision_note(decision, call.tool_name))
    return results, join_notes(*notes)


def _approval_result(decision: Decision, call: ToolCallPart) -> ToolApproved | ToolDenied:
    if not decision.approved:
        return ToolDenied(decision.message) if decision.message else ToolDenied()
    return ToolApproved(override_args=decision.args if was_edited(decision, call.args_as_dict()) else None)


def _external_call_result(decision: Decision) -> Any:
    if decision.action == "abort":
        return ToolFailed(decision.message or "The call was rejected.")
    return ToolReturn(resolved_value(decision))
