"""Items of OpenAI's Responses API and Agents SDK. Its `message` items read as chat messages."""

from escalations.transcripts.formats.content import read_reasoning
from escalations.transcripts.types import Call, Json, Message, Result
from escalations.transcripts.values import first, word

# The provider runs these itself, so no output item follows.
_HOSTED = ("web_search", "file_search", "code_interpreter", "image_generation", "mcp", "hosted_tool")


def read(entry: Json) -> Message | None:
    kind = word(entry, "type")
    if not kind or kind == "message":
        return None
    if kind == "reasoning":
        return Message("assistant", [read_reasoning(entry)])
    if kind.endswith(("_call_output", "_call_result")) or kind == "tool_result":
        output = first(entry, "output", "result", "content")
        call_id = word(entry, "call_id", "callId", "tool_call_id", "tool_use_id", "id")
        failed = entry.get("status") in ("failed", "error") or bool(entry.get("is_error"))
        return Message("tool", [Result(output, call_id, word(entry, "name"), failed)])
    if kind.endswith("_call") or kind == "tool_use":
        call = _read_call(entry, kind.removesuffix("_call"))
        return Message("assistant", [call]) if call.arguments is not None or call.result or "name" in entry else None
    return None


def _read_call(entry: Json, tool: str) -> Call:
    arguments = first(entry, "arguments", "args", "input", "action", "operation", "queries", "code", "revised_prompt")
    call = Call(word(entry, "name") or tool, arguments, word(entry, "call_id", "callId", "id"))
    status = word(entry, "status")
    output = first(entry, "error", "output", "outputs", "results")
    if tool in _HOSTED and (output is not None or status in ("completed", "failed")):
        call.result = Result(output, failed=status == "failed" or bool(entry.get("error")))
    return call
