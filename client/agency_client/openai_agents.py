"""Send the OpenAI Agents SDK's tool approvals to Agency's operators, who can approve or reject them."""

import uuid
from typing import Any, Unpack

from agents import RunResult, RunResultStreaming, RunState

from ._adapting import escalate_pause, parse_args, task_text
from ._agency import Agency, AsyncAgency
from ._asking import approval_report
from ._core import Core
from ._io import run_sync
from ._types import ReportFields

__all__ = ["aresume", "resume"]

_DECISION_LIMITS = {"allowed_actions": ["resubmit", "abort"], "editable": False}


def resume(
    agency: Agency | AsyncAgency, result: RunResult | RunResultStreaming, **fields: Unpack[ReportFields]
) -> RunState[Any]:
    """Request approval for each of the result's interruptions, wait for the decisions, and return the state to run.

    `fields` are report fields for each request. Pass a `task_id` so that a process that restarts from its saved state
    finds the same requests again.
    """
    return run_sync(_resume(agency._sync_core, result, fields))


async def aresume(
    agency: Agency | AsyncAgency, result: RunResult | RunResultStreaming, **fields: Unpack[ReportFields]
) -> RunState[Any]:
    """The async version of `resume`."""
    return await _resume(agency._async_core, result, fields)


async def _resume(core: Core, result: RunResult | RunResultStreaming, user_fields: ReportFields) -> RunState[Any]:
    transcript: list[Any] = result.to_input_list()
    user_contents = [item.get("content") for item in transcript if item.get("role") == "user"]
    task = task_text(user_contents[-1]) if user_contents else None
    fields = {
        "transcript": transcript,
        **user_fields,
        "task_id": user_fields.get("task_id") or uuid.uuid4().hex,
        **_DECISION_LIMITS,
    }
    escalation_ids = []
    for item in result.interruptions:
        name = item.qualified_name or "a tool"
        report = approval_report(name, _args(item), f"May {item.agent.name} call {name}?", task, fields)
        escalation_ids.append(await escalate_pause(core, report, len(result.raw_responses), item.call_id))
    state = result.to_state()
    for item, escalation_id in zip(result.interruptions, escalation_ids, strict=True):
        decision = await core.wait(escalation_id, None)
        if decision.approved:
            state.approve(item)
        else:
            state.reject(item, rejection_message=decision.message)
    return state


def _args(item: Any) -> Any:
    if item.arguments is not None:
        return parse_args(item.arguments)
    return {"call": item.raw_item}  # A shell or patch call has no arguments, but the operator must see what it does.
