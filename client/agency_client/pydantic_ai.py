"""Send Pydantic AI's deferred tool calls to Agency's operators."""

from typing import Any, Unpack

from pydantic_ai import DeferredToolRequests, DeferredToolResults, RunContext, ToolApproved, ToolDenied
from pydantic_ai.capabilities import HandleDeferredToolCalls
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, ToolCallPart, ToolReturn, UserPromptPart

from ._adapting import escalate_pause, resolved_value, task_text, was_edited
from ._agency import Agency, AsyncAgency
from ._asking import approval_report
from ._core import Core
from ._types import Decision, ReportFields

__all__ = ["capability"]

_APPROVAL_LIMITS = {"allowed_actions": ["resubmit", "abort"], "editable": True}
_EXTERNAL_CALL_LIMITS = {"allowed_actions": ["resolve", "abort"], "editable": False}


def capability(agency: Agency | AsyncAgency, **fields: Unpack[ReportFields]) -> HandleDeferredToolCalls[Any]:
    """Return an entry for an agent's `capabilities` that makes each deferred tool call wait for an operator.

    The operator can approve, edit or reject a call that requires approval. For any other deferred call, they supply
    the result or reject it. `fields` are report fields for each escalation.
    """

    async def handler(context: RunContext[Any], requests: DeferredToolRequests) -> DeferredToolResults:
        return await _handle_deferred_calls(agency._async_core, context, requests, fields)

    return HandleDeferredToolCalls(handler=handler)


async def _handle_deferred_calls(
    core: Core, context: RunContext[Any], requests: DeferredToolRequests, user_fields: ReportFields
) -> DeferredToolResults:
    conversation = context.conversation_id or context.run_id
    transcript = ModelMessagesTypeAdapter.dump_python(context.messages)
    fields = {"task_id": conversation, "transcript": transcript, **user_fields}
    user_prompts = [part for message in context.messages for part in message.parts if isinstance(part, UserPromptPart)]
    task = task_text(user_prompts[-1].content) if user_prompts else None
    turn = sum(isinstance(message, ModelResponse) for message in context.messages)

    escalated = []
    for call in [*requests.approvals, *requests.calls]:
        external = call in requests.calls
        question = f"What is the result of {call.tool_name}?" if external else None
        limits = _EXTERNAL_CALL_LIMITS if external else _APPROVAL_LIMITS
        report = approval_report(call.tool_name, call.args_as_dict(), question, task, {**fields, **limits})
        escalated.append((call, await escalate_pause(core, report, conversation, turn, call.tool_call_id)))

    results = DeferredToolResults()
    for call, escalation_id in escalated:
        decision = await core.wait(escalation_id, None)
        if call in requests.calls:
            results.calls[call.tool_call_id] = _external_call_result(decision)
        else:
            results.approvals[call.tool_call_id] = _approval_result(decision, call)
        if decision.decided_by:
            results.answered_by[call.tool_call_id] = decision.decided_by["name"]
    return results


def _approval_result(decision: Decision, call: ToolCallPart) -> ToolApproved | ToolDenied:
    if not decision.approved:
        return ToolDenied(decision.message) if decision.message else ToolDenied()
    return ToolApproved(override_args=decision.args if was_edited(decision, call.args_as_dict()) else None)


def _external_call_result(decision: Decision) -> Any:
    if decision.action == "abort":
        return ToolFailed(decision.message or "The call was rejected.")
    return ToolReturn(resolved_value(decision))
