"""The Vercel AI SDK's tool parts, from its model messages and its UI messages."""

from escalations.transcripts.types import Call, Json, Part, Result
from escalations.transcripts.values import as_object, first, get_str


def parse_block(block: Json) -> Part | None:
    block = as_object(block.get("toolInvocation")) or block
    if "toolCallId" not in block:
        return None
    kind = get_str(block, "type")
    name = get_str(block, "toolName") or kind.removeprefix("tool-")
    if kind in ("tool-result", "tool-error"):
        return _parse_result(block, name)
    if kind.startswith("tool-approval"):
        return None
    # A UI part holds the call and, once there is one, its result.
    answered = get_str(block, "state") in ("result", "output-available", "output-error", "output-denied")
    result = _parse_result(block, name) if answered else None
    return Call(name, first(block, "input", "args", "rawInput"), get_str(block, "toolCallId"), result)


def _parse_result(block: Json, name: str) -> Result:
    output = first(block, "output", "result", "errorText", "error")
    failed = bool(first(block, "isError", "errorText", "error")) or block.get("state") == "output-denied"
    if isinstance(output, dict) and output.keys() == {"type", "value"}:
        failed = failed or get_str(output, "type").startswith("error")
        output = output["value"]
    return Result(output, get_str(block, "toolCallId"), name, failed)
