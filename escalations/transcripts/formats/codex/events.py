"""The events in a rollout, which older versions of `codex exec --json` printed too."""

from escalations.transcripts.formats.records import approval_note, failure, label_for, log_record
from escalations.transcripts.types import Json, Message, Text
from escalations.transcripts.values import as_object, get_str, without

# Older events, without `_begin` or `_end`, and the type of the item that replaced each.
_ITEMS = {
    "user_message": "user_message",
    "agent_message": "agent_message",
    "agent_reasoning": "reasoning",
    "agent_reasoning_raw_content": "reasoning",
    "exec_command": "command_execution",
    "patch_apply": "file_change",
    "mcp_tool_call": "mcp_tool_call",
    "dynamic_tool_call_response": "dynamic_tool_call",
    "web_search": "web_search",
    "image_generation": "image_generation",
    "view_image_tool_call": "image_view",
    "exited_review_mode": "exited_review_mode",
}
_FAILURES = ("error", "stream_error", "turn_aborted")


def find_item(event: Json) -> tuple[Json, bool]:
    """Return the item that an event is about, if any, and whether that item is complete."""
    kind = get_str(event, "type")
    if kind in ("item_started", "item_completed"):
        return as_object(event.get("item")), kind == "item_completed"
    item_type = _ITEMS.get(kind.removesuffix("_begin").removesuffix("_end"))
    if item_type is None:
        return {}, False
    item = {**event, **as_object(event.get("invocation")), "type": item_type, "id": event.get("call_id")}
    if (result := as_object(event.get("result"))).keys() & {"Ok", "Err"}:
        item |= {"result": result.get("Ok"), "error": result.get("Err")}
    return item, not kind.endswith("_begin")


def parse_event(event: Json) -> Message:
    """Parse an event that has no item."""
    kind = get_str(event, "type")
    details = without(event, "type", "last_agent_message")
    if kind in _FAILURES:
        return failure(without(details, "turn_id"), label_for(kind))
    if kind in ("warning", "guardian_warning"):
        return Message("system", [Text(event.get("message") or details)], "warning")
    if kind.endswith("_approval_request"):
        note = approval_note("requested", get_str(event, "reason"), get_str(event, "call_id"))
        note.content = {"approval requested": without(details, "call_id", "turn_id")}
        return Message("system", [note])
    if error := event.get("error") or event.get("failed"):
        return failure(error, "Turn failed" if kind in ("task_complete", "turn_complete") else label_for(kind))
    return log_record(kind, details)
