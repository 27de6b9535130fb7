"""Bring the approvals of the OpenAI Agents SDK to Agency's operators, who can approve or reject."""

import uuid
from typing import Any, Unpack

from agents import RunResult, RunResultStreaming, RunState

from ._adapting import file, parse_args, task_text
from ._agency import Agency, AsyncAgency
from ._asking import approval_report
from ._core import Core
from ._io import finish
from ._types import ReportFields

__all__ = ["aresume", "resume"]

_LIMITS = {"allowed_actions": ["resubmit", "abort"], "editable": False}


def resume(
    agency: Agency | AsyncAgency, result: RunResult | RunResultStreaming, **fields: Unpack[ReportFields]
) -> RunState[Any]:
    """File the result's interruptions, wait for the decisions, and return the state to run next.

    With a `task_id`, a process that restarts from its saved state finds the same approvals again.
    """
    return finish(_resume(agency._blocking, result, fields))


async def aresume(
    agency: Agency | AsyncAgency, result: RunResult | RunResultStreaming, **fields: Unpack[ReportFields]
) -> RunState[Any]:
    """`resume`, awaited."""
    return await _resume(agency._awaiting, result, fields)


async def _resume(core: Core, result: RunResult | RunResultStreaming, given: ReportFields) -> RunState[Any]:
    transcript: list[Any] = result.to_input_list()
    asked = [item.get("content") for item in transcript if item.get("role") == "user"]
    task = task_text(asked[-1]) if asked else None
    fields = {"transcript": transcript, **given, "task_id": given.get("task_id") or uuid.uuid4().hex, **_LIMITS}
    filed = []
    for item in result.interruptions:
        name = item.qualified_name or "a tool"
        report = approval_report(name, _args(item), f"May {item.agent.name} call {name}?", task, fields)
        filed.append(await file(core, report, len(result.raw_responses), item.call_id))
    state = result.to_state()
    for item, escalation_id in zip(result.interruptions, filed, strict=True):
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
