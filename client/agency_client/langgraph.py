"""Bring the interrupts of a LangGraph graph or a LangChain agent to Agency's operators."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Unpack

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from langgraph.types import Command, Interrupt

from . import _interrupts
from ._adapting import answer, file, task_text, withdraw_open
from ._agency import Agency, AsyncAgency
from ._asking import approval_report, question_report
from ._core import Core
from ._exceptions import Aborted
from ._io import finish
from ._json import encode
from ._types import Json, ReportFields

__all__ = ["aresume", "resume"]


def resume(
    agency: Agency | AsyncAgency, result: Any, config: Mapping[str, Any], **fields: Unpack[ReportFields]
) -> Command[Any]:
    """File every pending interrupt, wait for the decisions, and return the command that resumes the graph.

    `result` is what `invoke` or `get_state` returned, or the chunk of a stream that holds `__interrupt__`.
    """
    return finish(_resume(agency._blocking, result, config, fields))


async def aresume(
    agency: Agency | AsyncAgency, result: Any, config: Mapping[str, Any], **fields: Unpack[ReportFields]
) -> Command[Any]:
    """`resume`, awaited."""
    return await _resume(agency._awaiting, result, config, fields)


async def _resume(core: Core, result: Any, config: Mapping[str, Any], given: ReportFields) -> Command[Any]:
    thread_id = config.get("configurable", {}).get("thread_id")
    if thread_id is None:
        raise ValueError("The config has no configurable.thread_id. A graph needs one, and a checkpointer, to resume.")
    interrupts, messages = _read(result)
    fields = {"task_id": str(thread_id), "transcript": messages or None, **given}
    pause = _Pause(core, str(thread_id), _request(messages), fields)
    # All are filed before any is waited for, so that operators see them together.
    filed = [await pause.file(interrupt) for interrupt in interrupts]
    try:
        values = {item.id: await pause.collect(item, ids) for item, ids in zip(interrupts, filed, strict=True)}
    except Aborted:
        await withdraw_open(core, pause.filed)
        raise
    return Command(resume=values)


def _read(result: Any) -> tuple[Sequence[Interrupt], Any]:
    state: Any
    if isinstance(result, Mapping):
        interrupts, state = result.get("__interrupt__"), result
    else:
        interrupts, state = result.interrupts, getattr(result, "value", None) or getattr(result, "values", None)
    if not interrupts:
        raise ValueError("The graph isn't interrupted, so there is nothing to resume.")
    return interrupts, state.get("messages") if isinstance(state, Mapping) else getattr(state, "messages", None)


def _request(messages: Any) -> str | None:
    asked = [message for message in messages or () if getattr(message, "type", None) == "human"]
    return task_text(asked[-1].content) if asked else None


@dataclass
class _Pause:
    core: Core
    thread_id: str
    task: str | None
    fields: Json
    filed: list[str] = field(default_factory=list)

    async def file(self, interrupt: Interrupt) -> list[str]:
        if shape := _interrupts.read(interrupt.value, interrupt.response_schema):
            reports = [self._approval(review, review.description) for review in shape[0]]
        else:
            reports = [self._question(interrupt)]
        return [await self._file(report, interrupt.id, position) for position, report in enumerate(reports)]

    async def collect(self, interrupt: Interrupt, escalation_ids: list[str]) -> Any:
        shape = _interrupts.read(interrupt.value, interrupt.response_schema)
        if shape is None:
            decision = await self.core.wait(escalation_ids[0], None)
            if decision.action == "abort":
                raise Aborted(decision)
            return answer(decision)
        reviews, combine = shape
        schema = interrupt.response_schema if len(reviews) == 1 else None
        pairs = zip(reviews, escalation_ids, strict=True)
        return combine([await self._response(review, escalation_id, schema) for review, escalation_id in pairs])

    async def _response(self, review: _interrupts.Review, escalation_id: str, schema: Any) -> Json:
        """A decision never changes, so an edit that the graph would refuse is asked for again."""
        while True:
            response = review.response(await self.core.wait(escalation_id, {"call": {"args": review.args}}))
            if (fault := _fault_in_edit(response, schema)) is None:
                return response
            question = f"The edit doesn't fit {review.name}: {fault}. Please decide again."
            escalation_id = await self._file(self._approval(review, question), escalation_id)

    def _approval(self, review: _interrupts.Review, question: str | None) -> tuple[Json, Json]:
        return approval_report(review.name, review.args, question, self.task, {**self.fields, **review.limits})

    def _question(self, interrupt: Interrupt) -> tuple[Json, Json]:
        value = interrupt.value
        text = task_text(value.get("question") if isinstance(value, Mapping) else value) or "The graph needs an answer."
        brief = {"task": self.task or text} | ({} if value == text else {"context": {"interrupt": value}})
        return question_report(text, brief, {**self.fields, "result_schema": interrupt.response_schema})

    async def _file(self, report: tuple[Json, Json], *position: Any) -> str:
        self.filed.append(await file(self.core, report, self.thread_id, *position))
        return self.filed[-1]


def _fault_in_edit(response: Json, schema: Any) -> str | None:
    if response["type"] != "edit" or not isinstance(schema, dict) or "EditedAction" not in schema.get("$defs", ()):
        return None
    validator = Draft202012Validator({"$defs": schema["$defs"], "$ref": "#/$defs/EditedAction"})
    fault = best_match(validator.iter_errors(encode(response["edited_action"])))
    return f"{'.'.join(map(str, fault.absolute_path))}: {fault.message}" if fault else None
