"""Send the interrupts of a LangGraph graph or a LangChain agent to Agency's operators."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Unpack

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from langgraph.types import Command, Interrupt

from . import _interrupts
from ._adapting import escalate_pause, resolved_value, task_text, withdraw_open
from ._agency import Agency, AsyncAgency
from ._asking import approval_report, question_report
from ._core import Core
from ._exceptions import Aborted
from ._io import run_sync
from ._json import encode
from ._types import Json, ReportFields

__all__ = ["aresume", "resume"]


def resume(
    agency: Agency | AsyncAgency, result: Any, config: Mapping[str, Any], **fields: Unpack[ReportFields]
) -> Command[Any]:
    """Escalate every pending interrupt, wait for the decisions, and return the command that resumes the graph.

    A tool approval becomes an approval request, and any other interrupt becomes a question.

    Args:
        agency: Either client.
        result: What `invoke` or `get_state` returned, or the stream chunk that contains `__interrupt__`.
        config: The graph's config. Its `configurable.thread_id` is required, and is the default task id.
        fields: Report fields for each escalation.

    Raises:
        Aborted: The decision was to abort a question, or a call that the graph doesn't allow rejecting. The other
            open escalations are withdrawn.
        ValueError: The graph isn't interrupted, or the config has no thread id.
    """
    return run_sync(_resume(agency._sync_core, result, config, fields))


async def aresume(
    agency: Agency | AsyncAgency, result: Any, config: Mapping[str, Any], **fields: Unpack[ReportFields]
) -> Command[Any]:
    """The async version of `resume`."""
    return await _resume(agency._async_core, result, config, fields)


async def _resume(core: Core, result: Any, config: Mapping[str, Any], user_fields: ReportFields) -> Command[Any]:
    thread_id = config.get("configurable", {}).get("thread_id")
    if thread_id is None:
        raise ValueError("The config has no configurable.thread_id. A graph needs one, and a checkpointer, to resume.")
    interrupts, messages = _interrupts_and_messages(result)
    fields = {"task_id": str(thread_id), "transcript": messages or None, **user_fields}
    pause = _Pause(core, str(thread_id), _last_user_request(messages), fields)
    # Create all the escalations before waiting for any, so that operators see them together.
    id_groups = [await pause.escalate(interrupt) for interrupt in interrupts]
    try:
        values = {
            item.id: await pause.wait_for_resume_value(item, ids)
            for item, ids in zip(interrupts, id_groups, strict=True)
        }
    except Aborted:
        await withdraw_open(core, pause.escalation_ids)
        raise
    return Command(resume=values)


def _interrupts_and_messages(result: Any) -> tuple[Sequence[Interrupt], Any]:
    state: Any
    if isinstance(result, Mapping):
        interrupts = result.get("__interrupt__")
        state = result
    else:
        interrupts = result.interrupts
        state = getattr(result, "value", None) or getattr(result, "values", None)
    if not interrupts:
        raise ValueError("The graph isn't interrupted, so there is nothing to resume.")
    return interrupts, state.get("messages") if isinstance(state, Mapping) else getattr(state, "messages", None)


def _last_user_request(messages: Any) -> str | None:
    user_messages = [message for message in messages or () if getattr(message, "type", None) == "human"]
    return task_text(user_messages[-1].content) if user_messages else None


@dataclass
class _Pause:
    """One pause of a graph, and the escalations created for its interrupts."""

    core: Core
    thread_id: str
    task: str | None
    fields: Json
    escalation_ids: list[str] = field(default_factory=list)

    async def escalate(self, interrupt: Interrupt) -> list[str]:
        if parsed := _interrupts.parse(interrupt.value, interrupt.response_schema):
            reports = [self._approval_report(review, review.description) for review in parsed[0]]
        else:
            reports = [self._question_report(interrupt)]
        return [await self._escalate_report(report, interrupt.id, position) for position, report in enumerate(reports)]

    async def wait_for_resume_value(self, interrupt: Interrupt, escalation_ids: list[str]) -> Any:
        parsed = _interrupts.parse(interrupt.value, interrupt.response_schema)
        if parsed is None:
            decision = await self.core.wait(escalation_ids[0], None)
            if decision.action == "abort":
                raise Aborted(decision)
            return resolved_value(decision)
        reviews, combine = parsed
        schema = interrupt.response_schema if len(reviews) == 1 else None
        pairs = zip(reviews, escalation_ids, strict=True)
        return combine(
            [await self._wait_for_response(review, escalation_id, schema) for review, escalation_id in pairs]
        )

    async def _wait_for_response(self, review: _interrupts.Review, escalation_id: str, schema: Any) -> Json:
        """Wait for the decision on one call and return it in LangChain's format.

        Decisions are final, so an edit that the graph would reject leads to a new escalation.
        """
        while True:
            response = review.response(await self.core.wait(escalation_id, {"call": {"args": review.args}}))
            if (error := _validate_edit(response, schema)) is None:
                return response
            question = f"The edit doesn't fit {review.name}: {error}. Please decide again."
            escalation_id = await self._escalate_report(self._approval_report(review, question), escalation_id)

    def _approval_report(self, review: _interrupts.Review, question: str | None) -> tuple[Json, Json]:
        return approval_report(review.name, review.args, question, self.task, {**self.fields, **review.decision_limits})

    def _question_report(self, interrupt: Interrupt) -> tuple[Json, Json]:
        value = interrupt.value
        text = task_text(value.get("question") if isinstance(value, Mapping) else value) or "The graph needs an answer."
        brief = {"task": self.task or text} | ({} if value == text else {"context": {"interrupt": value}})
        return question_report(text, brief, {**self.fields, "result_schema": interrupt.response_schema})

    async def _escalate_report(self, report: tuple[Json, Json], *position: Any) -> str:
        self.escalation_ids.append(await escalate_pause(self.core, report, self.thread_id, *position))
        return self.escalation_ids[-1]


def _validate_edit(response: Json, schema: Any) -> str | None:
    """Return an error message if the response is an edit that doesn't match the interrupt's schema."""
    if response["type"] != "edit" or not isinstance(schema, dict) or "EditedAction" not in schema.get("$defs", ()):
        return None
    validator = Draft202012Validator({"$defs": schema["$defs"], "$ref": "#/$defs/EditedAction"})
    error = best_match(validator.iter_errors(encode(response["edited_action"])))
    return f"{'.'.join(map(str, error.absolute_path))}: {error.message}" if error else None
