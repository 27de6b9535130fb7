"""Run an agent of the OpenAI Agents SDK through its failures, and send its tool approvals to Agency's operators."""

import uuid
from collections.abc import Mapping
from typing import Any, Unpack

from agents import Agent, RunResult, RunResultStreaming, RunState, TResponseInputItem, UserError

from . import _agent_runs
from ._adapting import collect_decisions, escalate_pause
from ._agency import Agency, AsyncAgency
from ._core import Core
from ._http import logger
from ._io import run_sync
from ._openai_runs import OpenAIConversation, apply_decisions, approval_reports, last_request
from ._types import AgentFields, Done, Json

__all__ = ["aresume", "arun_agent", "resume", "run_agent"]


def run_agent(
    agency: Agency | AsyncAgency,
    agent: Agent[Any],
    input: str | list[TResponseInputItem],
    *,
    options: Mapping[str, Any] | None = None,
    wait: bool = True,
    **fields: Unpack[AgentFields],
) -> Done[Json]:
    """Run the agent to its end, through failures and approvals, without repeating a tool call that succeeded.

    Args:
        agency: Either client.
        agent: The starting agent.
        input: The user's message, or a list of input items.
        options: Arguments for `Runner.run`, such as `max_turns`, `context`, `session` and `run_config`.
        wait: False raises `Parked` instead of sleeping or waiting.
        fields: Report fields. Give a `task_id`, so that another process can continue the job.

    Returns:
        A `Done` whose `result` is the `RunResult`, or the result of the decision that resolved the task. Raises what
        `Agency.run` raises.
    """
    conversation = OpenAIConversation(agency._sync_core, agent, input, dict(options or {}))
    return run_sync(_agent_runs.run_agent(agency._sync_core, conversation, conversation.task, fields, wait=wait))


async def arun_agent(
    agency: Agency | AsyncAgency,
    agent: Agent[Any],
    input: str | list[TResponseInputItem],
    *,
    options: Mapping[str, Any] | None = None,
    wait: bool = True,
    **fields: Unpack[AgentFields],
) -> Done[Json]:
    """The async version of `run_agent`."""
    conversation = OpenAIConversation(agency._async_core, agent, input, dict(options or {}))
    return await _agent_runs.run_agent(agency._async_core, conversation, conversation.task, fields, wait=wait)


def resume(
    agency: Agency | AsyncAgency,
    result: RunResult | RunResultStreaming,
    *,
    take: bool = False,
    **fields: Unpack[AgentFields],
) -> RunState[Any]:
    """Request approval for each of the result's interruptions, wait for the decisions, and return the state to run.

    `fields` are report fields for each request. Pass a `task_id` so that a process that restarts from its saved state
    finds the same requests again. With `take`, only the first process gets the decisions, and another raises `Taken`.
    """
    return run_sync(_resume(agency._sync_core, result, take, fields))


async def aresume(
    agency: Agency | AsyncAgency,
    result: RunResult | RunResultStreaming,
    *,
    take: bool = False,
    **fields: Unpack[AgentFields],
) -> RunState[Any]:
    """The async version of `resume`."""
    return await _resume(agency._async_core, result, take, fields)


async def _resume(
    core: Core, result: RunResult | RunResultStreaming, take: bool, user_fields: AgentFields
) -> RunState[Any]:
    transcript: list[Any] = result.to_input_list()
    fields = {"transcript": transcript, **user_fields, "task_id": user_fields.get("task_id") or uuid.uuid4().hex}
    reports = approval_reports(result, last_request(transcript), fields)
    escalation_ids = [
        await escalate_pause(core, report, len(result.raw_responses), item.call_id)
        for item, report in zip(result.interruptions, reports, strict=True)
    ]
    state, note = apply_decisions(result, await collect_decisions(core, escalation_ids, take=take))
    if note:
        try:
            state.add_input(note)
        except UserError as error:  # The run may end without another turn of the model.
            logger.warning("The model can't be told this. %s (%s)", note, error)
    return state
