"""Items of OpenAI's Responses API and Agents SDK. Its `message` items are parsed as chat messages."""

from escalations.transcripts.formats.content import parse_reasoning
from escalations.transcripts.formats.records import approval_note, bookkeeping, failure, label_for, tool_result
from escalations.transcripts.types import Call, Json, Message, Result
from escalations.transcripts.values import first, get_str, without

# The provider runs these itself, so no output item follows.
_HOSTED = ("web_search", "file_search", "code_interpreter", "image_generation", "mcp", "hosted_tool")
_OUTPUTS = ("tool_result", "tool_search_output", "program_output")
_ARGUMENTS = ("arguments", "args", "input", "actions", "action", "operation", "queries", "code", "revised_prompt")
_BOOKKEEPING = frozenset(
    (
        *("additional_tools", "compaction", "compaction_summary", "compaction_trigger", "configuration_update"),
        *("context_compaction", "current_time_reminder", "ghost_snapshot", "item_reference", "mcp_list_tools"),
        "reasoning_deadline",
    )
)


def parse(entry: Json) -> Message | None:
    kind = get_str(entry, "type")
    if not kind or kind == "message":
        return None
    if kind == "reasoning":
        return Message("assistant", [parse_reasoning(entry)])
    if kind.endswith(("_call_output", "_call_result")) or kind in _OUTPUTS:
        return Message("tool", [_parse_result(entry, kind)])
    if kind.endswith("_call") or kind in ("tool_use", "program", "mcp_approval_request"):
        call = _parse_call(entry, kind.removesuffix("_call"))
        return Message("assistant", [call]) if call.arguments is not None or call.result or "name" in entry else None
    if kind == "mcp_approval_response":
        note = approval_note("approved" if entry.get("approve") else "denied", get_str(entry, "reason"))
        note.approval_id = get_str(entry, "approval_request_id")
        return Message("user", [note])
    if kind in _BOOKKEEPING:
        if entry.get("error"):
            return failure(without(entry, "type", "id"), label_for(kind))
        return bookkeeping(entry, label_for(kind))
    return None


def _parse_result(entry: Json, kind: str) -> Result:
    output = first(entry, "output", "result", "content", "tools")
    if kind == "tool_search_output":  # A search that the server ran has no call id.
        return tool_result(output, entry, get_str(entry, "call_id", "callId"), "tool_search")
    call_id = get_str(entry, "call_id", "callId", "tool_call_id", "tool_use_id", "id")
    result = tool_result(output, entry, call_id, get_str(entry, "name"))
    result.failed |= entry.get("status") == "incomplete"
    return result


def _parse_call(entry: Json, tool: str) -> Call:
    arguments = first(entry, *_ARGUMENTS)
    if tool == "image_generation":  # Its `action` is only "generate" or "edit".
        arguments = entry.get("revised_prompt")
    elif checks := entry.get("pending_safety_checks"):
        arguments = {"action": arguments, "pending_safety_checks": checks}
    call_id = get_str(entry, "approval_request_id", "call_id", "callId", "id")
    call = Call(get_str(entry, "name") or tool, arguments, call_id)
    if tool == "mcp_approval_request":
        call.approval = "requested"
    elif entry.get("approval_request_id"):
        call.approval = "approved"
    status = get_str(entry, "status")
    output = first(entry, "output", "outputs", "results", "result", "error")
    if tool in _HOSTED and (output is not None or status in ("completed", "failed")):
        call.result = tool_result(output, entry, "", "")
    return call
