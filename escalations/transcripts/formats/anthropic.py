"""Anthropic's tool blocks, also as its agent SDK and Bedrock's Converse API spell them."""

from escalations.transcripts.types import Call, Json, Part, Result, Text
from escalations.transcripts.values import as_list, as_object, first, word


def read_block(block: Json) -> Part | None:
    kind = word(block, "type")
    # The agent SDK's dataclasses have no `type`.
    if kind.endswith("tool_use") or (not kind and block.keys() >= {"id", "name", "input"}):
        return Call(word(block, "name"), block.get("input"), word(block, "id"))
    if kind == "tool_result" or "tool_use_id" in block:
        content = block.get("content")
        failed = bool(block.get("is_error")) or word(as_object(content), "type").endswith("_error")
        return Result(content, word(block, "tool_use_id"), word(block, "name"), failed)
    return None if kind else _read_converse(block)


def _read_converse(block: Json) -> Part | None:
    if use := as_object(block.get("toolUse")):
        return Call(word(use, "name"), use.get("input"), word(use, "toolUseId"))
    if result := as_object(block.get("toolResult")):
        items = [as_object(item).get("json", item) for item in as_list(result.get("content"))]
        content = items[0] if len(items) == 1 else items
        return Result(content, word(result, "toolUseId"), failed=result.get("status") == "error")
    if reasoning := as_object(block.get("reasoningContent")):
        return Text(first(as_object(reasoning.get("reasoningText")), "text"), "thinking")
    return None
