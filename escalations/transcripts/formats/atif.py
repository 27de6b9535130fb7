"""Steps of the Agent Trajectory Interchange Format. A step holds its calls and their results."""

from typing import Any

from escalations.transcripts.formats.chat import parse_call
from escalations.transcripts.formats.content import parse_content
from escalations.transcripts.types import SHARED_ANSWER, Call, Json, Message, Result, Text
from escalations.transcripts.values import as_list, as_object, get_str, make_message


def parse(entry: Json) -> Message | None:
    if "source" not in entry or entry.keys().isdisjoint(("step_id", "observation", "tool_calls")):
        return None
    parts = parse_content(entry.get("message"))
    if thoughts := entry.get("reasoning_content"):
        parts.insert(0, Text(thoughts, "thinking"))
    calls = [parse_call(call) for call in as_list(entry.get("tool_calls"))]
    observation = entry.get("observation")
    results = [_parse_result(item) for item in as_list(as_object(observation).get("results", observation))]
    if len(results) == 1 and not results[0].call_id:
        # A terminal agent types several commands, then reads the screen once.
        for call in calls[:-1]:
            if isinstance(call, Call):
                call.result = Result(SHARED_ANSWER)
    return make_message(get_str(entry, "source"), [*parts, *calls, *results])


def _parse_result(entry: Any) -> Result:
    result = as_object(entry)
    return Result(result.get("content", entry), get_str(result, "source_call_id"))
