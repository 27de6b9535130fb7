"""Items of OpenAI's Responses API and Agents SDK. Its `message` items are parsed as chat messages."""

from escalations.transcripts.formats.content import parse_reasoning
from escalations.transcripts.types import Call, Json, Message, Result
from escalations.transcripts.values import first, get_str

# The provider runs these itself, so no output item follows.
_HOSTED = ("web_search", "file_search", "code_interpreter", "image_generation", "mcp", "hosted_tool")


def parse(entry: Json) -> Message | None:
    kind = get_str(entry, "type")
    if not kind or kind == "message":
        return None
    if kind == "reasoning":
        return Message("assistant", [parse_reasoning(entry)])
    if kind.endswith(("_call_output", "_call_result")) or kind == "tool_result":
        output = first(entry, "output", "result", "content")
        call_id = get_str(entry, "call_id", "callId", "tool_call_id", "tool_use_id", "id")
        failed = entry.get("status") in ("failed", "error") or bool(entry.get("is_error"))
        return Message("tool", [Result(output, call_id, get_str(entry, "name"), failed)])
    if kind.endswith("_call") or kind == "tool_use":
        call = _parse_call(entry, kind.removesuffix("_call"))
        return Message("assistant", [call]) if call.arguments is not None or call.result or "name" in entry else None
    return None


def _parse_call(entry: Json, tool: str) -> Call:
    arguments = first(entry, "arguments", "args", "input", "action", "operation", "queries", "code", "revised_prompt")
    call = Call(get_str(entry, "name") or tool, arguments, get_str(entry, "call_id", "callId", "id"))
    status = get_str(entry, "status")
    output = first(entry, "error", "output", "outputs", "results")
    if tool in _HOSTED and (output is not None or status in ("completed", "failed")):
        call.result = Result(output, failed=status == "failed" or bool(entry.get("error")))
    return call
