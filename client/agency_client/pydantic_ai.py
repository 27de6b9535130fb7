"""Bring the deferred tool calls of Pydantic AI to Agency's operators."""

from typing import Any, Unpack

from pydantic_ai import DeferredToolRequests, DeferredToolResults, RunContext, ToolApproved, ToolDenied
from pydantic_ai.capabilities import HandleDeferredToolCalls
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, ToolCallPart, ToolReturn, UserPromptPart

from ._adapting import answer, file, task_text, was_edited
from ._agency import Agency, AsyncAgency
from ._asking import approval_report
from ._core import Core
from ._types import Decision, ReportFields

__all__ = ["capability"]

_APPROVAL = {"allowed_actions": ["resubmit", "abort"], "editable": True}
_EXTERNAL = {"allowed_actions": ["resolve", "abort"], "editable": False}


def capability(agency: Agency | AsyncAgency, **fields: Unpack[ReportFields]) -> HandleDeferredToolCalls[Any]:
    """For an agent's `capabilities`: each deferred call waits for an operator.

    A call that requires approval can be approved, edited or rejected; any other is answered or rejected.
    """

    async def handler(context: RunContext[Any], requests: DeferredToolRequests) -> DeferredToolResults:
        return await _decide(agency._awaiting, context, requests, fields)

    return HandleDeferredToolCalls(handler=handler)


async def _decide(
    core: Core, context: RunContext[Any], requests: DeferredToolRequests, given: ReportFields
) -> DeferredToolResults:
    conversation = context.conversation_id or context.run_id
    transcript = ModelMessagesTypeAdapter.dump_python(context.messages)
    fields = {"task_id": conversation, "transcript": transcript, **given}
    asked = [part for message in context.messages for part in message.parts if isinstance(part, UserPromptPart)]
    task = task_text(asked[-1].content) if asked else None
    turn = sum(isinstance(message, ModelResponse) for message in context.messages)

    filed = []
    for call in [*requests.approvals, *requests.calls]:
        external = call in requests.calls
        question = f"What is the result of {call.tool_name}?" if external else None
        limits = _EXTERNAL if external else _APPROVAL
        report = approval_report(call.tool_name, call.args_as_dict(), question, task, {**fields, **limits})
        filed.append((call, await file(core, report, conversation, turn, call.tool_call_id)))

    results = DeferredToolResults()
    for call, escalation_id in filed:
        decision = await core.wait(escalation_id, None)
        if call in requests.calls:
            results.calls[call.tool_call_id] = _result(decision)
        else:
            results.approvals[call.tool_call_id] = _approval(decision, call)
        if decision.decided_by:
            results.answered_by[call.tool_call_id] = decision.decided_by["name"]
    return results


def _approval(decision: Decision, call: ToolCallPart) -> ToolApproved | ToolDenied:
    if not decision.approved:
        return ToolDenied(decision.message) if decision.message else ToolDenied()
    return ToolApproved(override_args=decision.args if was_edited(decision, call.args_as_dict()) else None)


def _result(decision: Decision) -> Any:
    if decision.action == "abort":
        return ToolFailed(decision.message or "The call was rejected.")
    return ToolReturn(answer(decision))
