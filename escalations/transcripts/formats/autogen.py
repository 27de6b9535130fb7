"""AutoGen's tool events. Its other messages are parsed as chat messages."""

from escalations.transcripts.formats.chat import parse_call
from escalations.transcripts.types import Json, Message, Result
from escalations.transcripts.values import as_list, as_object, get_str


def parse(entry: Json) -> Message | None:
    kind = entry.get("type")
    content = entry.get("content")
    if kind == "ToolCallRequestEvent" or (kind == "AssistantMessage" and isinstance(content, list)):
        return Message("assistant", [parse_call(call) for call in as_list(content)], get_str(entry, "source"))
    if kind in ("ToolCallExecutionEvent", "FunctionExecutionResultMessage"):
        return Message("tool", [_parse_result(as_object(result)) for result in as_list(content)])
    return None


def _parse_result(result: Json) -> Result:
    return Result(
        result.get("content"), get_str(result, "call_id"), get_str(result, "name"), bool(result.get("is_error"))
    )
