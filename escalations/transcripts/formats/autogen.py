"""AutoGen's tool events. Its other messages, a `source` and some content, read as chat messages."""

from escalations.transcripts.formats.chat import read_call
from escalations.transcripts.types import Json, Message, Result
from escalations.transcripts.values import as_list, as_object, word


def read(entry: Json) -> Message | None:
    kind, content = entry.get("type"), entry.get("content")
    if kind == "ToolCallRequestEvent" or (kind == "AssistantMessage" and isinstance(content, list)):
        return Message("assistant", [read_call(call) for call in as_list(content)], word(entry, "source"))
    if kind in ("ToolCallExecutionEvent", "FunctionExecutionResultMessage"):
        return Message("tool", [_read_result(as_object(result)) for result in as_list(content)])
    return None


def _read_result(result: Json) -> Result:
    return Result(result.get("content"), word(result, "call_id"), word(result, "name"), bool(result.get("is_error")))
