"""Run a LangGraph graph or a LangChain agent through its failures, and send its interrupts to Agency's operators."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from langgraph.pregel import Pregel
from langgraph.types import Command, Interrupt

from . import _agent_runs, _interrupts
from ._adapting import collect_decisions, escalate_pause
from ._agency import Agency, AsyncAgency
from ._core import Core
from ._graph_runs import GraphConversation, last_request, messages_of, note_update
from ._io import run_sync
from ._types import AgentFields, Decision, Done, Json

__all__ = ["aresume", "arun_agent", "resume", "run_agent"]


def run_agent(
    agency: Agency | AsyncAgency,
    agent: Pregel[Any, Any, Any, Any],
    input: Any,
    config: Mapping[str, Any],
    *,
    options: Mapping[str, Any] | None = None,
    wait: bool = True,
    **fields: Unpack[AgentFields],
) -> Done[Json]:
    """Run the graph to its end, through failures and interrupts, without repeating a tool call that succeeded.

    Args:
        agency: Either client.
        agent: A compiled graph with a checkpointer. For another process to continue the job, it must be persistent.
        input: The graph's input.
        config: The graph's config. Its `configurable.thread_id` is required, and is the default task id.
        options: Other arguments for `invoke`, such as `context`.
        wait: False raises `Parked` instead of sleeping or waiting.
        fields: Report fields.

    Returns:
        A `Done` whose `result` is what `invoke` returned, or the result of the decision that resolved the task. Raises
        what `Agency.run` raises, and `Aborted` as `resume` does.
    """
    return run_sync(_run_agent(agency._sync_core, agent, input, config, options, wait, fields))


async def arun_agent(
    agency: Agency | AsyncAgency,
    agent: Pregel[Any, Any, Any, Any],
    input: Any,
    config: Mapping[str, Any],
    *,
    options: Mapping[str, Any] | None = None,
    wait: bool = True,
    **fields: Unpack[AgentFields],
) -> Done[Json]:
    """The async version of `run_agent`."""
    return await _run_agent(agency._async_core, agent, input, config, options, wait, fields)


def resume(
    agency: Agency | AsyncAgency,
    result: Any,
    config: Mapping[str, Any],
    *,
    take: bool = False,
    **fields: Unpack[AgentFields],
) -> Command[Any]:
    """Escalate every pending interrupt, wait for the decisions, and return the command that resumes the graph.

    A tool approval becomes an approval request, and any other interrupt becomes a question.

    Args:
        agency: Either client.
        result: What `invoke` or `get_state` returned, or the stream chunk that contains `__interrupt__`.
        config: The graph's config. Its `configurable.thread_id` is required, and is the default task id.
        take: Take the decisions, so that only one process carries them out.
        fields: Report fields for each escalation.

    Raises:
        Aborted: The decision was to abort a question, or a call that the graph doesn't allow rejecting. The other
            open escalations are withdrawn.
        Taken: `take` is true, and the decisions were taken before.
        ValueError: The graph isn't interrupted, or the config has no thread id.
    """
    return run_sync(_resume(agency._sync_core, result, config, take, fields))


async def aresume(
    agency: Agency | AsyncAgency,
    result: Any,
    config: Mapping[str, Any],
    *,
    take: bool = False,
    **fields: Unpack[AgentFields],
) -> Command[Any]:
    """The async version of `resume`."""
    return await _resume(agency._async_core, result, config, take, fields)


async def _run_agent(
    core: Core,
    agent: Pregel[Any, Any, Any, Any],
    input: Any,
    config: Mapping[str, Any],
    options: Mapping[str, Any] | None,
    wait: bool,
    fields: AgentFields,
) -> Done[Json]:
    thread_id = _thread_id(config)
    conversation = GraphConversation(core, agent, input, config, dict(options or {}))
    fields = {**fields, "task_id": fields.get("task_id") or thread_id}
    return await _agent_runs.run_agent(core, conversation, conversation.task, fields, wait=wait)


async def _resume(
    core: Core, result: Any, config: Mapping[str, Any], take: bool, user_fields: AgentFields
) -> Command[Any]:
    thread_id = _thread_id(config)
    interrupts, messages = _interrupts_and_messages(result)
    fields = {"task_id": thread_id, "transcript": messages or None, **user_fields}
    task = last_request(messages)
    requests = _interrupts.list_requests(interrupts)

    async def ask_again(index: int, escalation_id: str, decision: Decision) -> str | None:
        question = requests[index].objection(decision)
        report = requests[index].report(task, fields, question)
        return question and await escalate_pause(core, report, thread_id, escalation_id)

    # Create all the escalations before waiting for any, so that operators see them together.
    escalation_ids = [
        await escalate_pause(core, request.report(task, fields), thread_id, request.interrupt.id, request.position)
        for request in requests
    ]
    decisions = await collect_decisions(core, escalation_ids, take=take, ask_again=ask_again)
    values, note = _interrupts.resume_values(requests, decisions)
    return Command(resume=values, update=note_update(messages, note))


def _thread_id(config: Mapping[str, Any]) -> str:
    thread_id = config.get("configurable", {}).get("thread_id")
    if thread_id is None:
        raise ValueError("The config has no configurable.thread_id. A graph needs one, and a checkpointer, to resume.")
    return str(thread_id)


def _interrupts_and_messages(result: Any) -> tuple[Sequence[Interrupt], list[Any]]:
    state: Any
    if isinstance(result, Mapping):
        interrupts = result.get("__interrupt__")
        state = result
    else:
        interrupts = result.interrupts
        state = getattr(result, "value", None) or getattr(result, "values", None)
    if not interrupts:
        raise ValueError("The graph isn't interrupted, so there is nothing to resume.")
    return interrupts, messages_of(state)
