"""Steps of the Agent Trajectory Interchange Format. A step holds its calls and what they returned."""

from typing import Any

from escalations.transcripts.formats.chat import read_call
from escalations.transcripts.formats.content import read_content
from escalations.transcripts.types import SHARED_ANSWER, Call, Json, Message, Part, Result, Text
from escalations.transcripts.values import as_list, as_object, spoken_by, word


def read(entry: Json) -> Message | None:
    if "source" not in entry or entry.keys().isdisjoint(("step_id", "observation", "tool_calls")):
        return None
    parts = read_content(entry.get("message"))
    if thoughts := entry.get("reasoning_content"):
        parts.insert(0, Text(thoughts, "thinking"))
    calls = [read_call(call) for call in as_list(entry.get("tool_calls"))]
    observation = entry.get("observation")
    results = [_read_result(each) for each in as_list(as_object(observation).get("results", observation))]
    if len(results) == 1 and not results[0].call_id:
        _share_answer(calls)
    return spoken_by(word(entry, "source"), [*parts, *calls, *results])


def _read_result(entry: Any) -> Result:
    result = as_object(entry)
    return Result(result.get("content", entry), word(result, "source_call_id"))


def _share_answer(calls: list[Part]) -> None:
    """A terminal agent types several commands, then reads the screen once."""
    for call in calls[:-1]:
        if isinstance(call, Call):
            call.result = Result(SHARED_ANSWER)
