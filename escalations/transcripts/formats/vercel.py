"""The Vercel AI SDK's parts, from its model messages and its UI messages."""

from typing import Any

from escalations.transcripts.formats.records import approval_note, label_for
from escalations.transcripts.types import Approval, Call, Json, Part, Result, Text
from escalations.transcripts.values import as_object, first, get_str

_OUTPUT_TYPES = ("text", "json", "content", "error-text", "error-json")


def parse_block(block: Json) -> Part | None:
    block = as_object(block.get("toolInvocation")) or block
    kind = get_str(block, "type")
    if kind in ("tool-approval-request", "tool-approval-response") and "approvalId" in block:
        call_id = get_str(as_object(block.get("toolCall")) or block, "toolCallId")
        note = approval_note(_approval(block), get_str(block, "reason"), call_id)
        note.approval_id = get_str(block, "approvalId")
        return note
    if "toolCallId" not in block:
        return _parse_other(block, kind)
    name = get_str(block, "toolName") or kind.removeprefix("tool-")
    if "state" in block or kind not in ("tool-result", "tool-error", "tool-output-denied"):
        return _parse_call(block, name)
    output = as_object(block.get("output"))
    if kind == "tool-output-denied" or output.get("type") == "execution-denied":
        return approval_note("denied", get_str(output, "reason"), get_str(block, "toolCallId"))
    return _parse_result(block, name)


def _parse_other(block: Json, kind: str) -> Part | None:
    if kind in ("source", "source-url", "source-document"):
        source = as_object(block.get("source")) or block
        return Text(get_str(source, "title", "filename"), "attachment", f"source: {get_str(source, 'url', 'title')}")
    if kind.startswith("data-") and "data" in block:
        return Text(block["data"], "error" if "error" in kind else "attachment", label_for(kind.removeprefix("data-")))
    return None


def _parse_call(block: Json, name: str) -> Call:
    """A UI part holds the call and, once there are any, its approval and its result."""
    state = get_str(block, "state")
    call = Call(name, first(block, "input", "args", "rawInput"), get_str(block, "toolCallId"))
    approval = as_object(block.get("approval"))
    if state == "output-denied":
        call.approval = "denied"
    elif approval or state == "approval-requested":
        call.approval = _approval(approval)
    call.approval_reason = get_str(approval, "reason", "requestReason")
    if state in ("result", "output-available", "output-error"):
        call.result = _parse_result(block, name)
    return call


def _approval(fields: Json) -> Approval:
    if fields.get("approved") is None:
        return "requested"
    return "approved" if fields["approved"] else "denied"


def _parse_result(block: Json, name: str) -> Result:
    output: Any = first(block, "errorText", "output", "result", "error")
    failed = bool(first(block, "isError", "errorText", "error"))
    failed = failed or block.get("state") == "output-error" or block.get("type") == "tool-error"
    if isinstance(output, dict) and "value" in output and output.get("type") in _OUTPUT_TYPES:
        failed = failed or output["type"].startswith("error")
        output = output["value"]
    return Result(output, get_str(block, "toolCallId"), name, failed)
