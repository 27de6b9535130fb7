"""Anthropic's tool blocks, including those of its agent SDK and Bedrock's Converse API."""

from escalations.transcripts.types import Call, Json, Part, Result, Text
from escalations.transcripts.values import as_list, as_object, first, get_str


def parse_block(block: Json) -> Part | None:
    kind = get_str(block, "type")
    # The agent SDK's dataclasses have no `type`.
    if kind.endswith("tool_use") or (not kind and block.keys() >= {"id", "name", "input"}):
        return Call(get_str(block, "name"), block.get("input"), get_str(block, "id"))
    if kind == "tool_result" or "tool_use_id" in block:
        content = block.get("content")
        failed = bool(block.get("is_error")) or get_str(as_object(content), "type").endswith("_error")
        return Result(content, get_str(block, "tool_use_id"), get_str(block, "name"), failed)
    return None if kind else _parse_converse(block)


def _parse_converse(block: Json) -> Part | None:
    if use := as_object(block.get("toolUse")):
        return Call(get_str(use, "name"), use.get("input"), get_str(use, "toolUseId"))
    if result := as_object(block.get("toolResult")):
        items = [as_object(item).get("json", item) for item in as_list(result.get("content"))]
        content = items[0] if len(items) == 1 else items
        return Result(content, get_str(result, "toolUseId"), failed=result.get("status") == "error")
    if reasoning := as_object(block.get("reasoningContent")):
        return Text(first(as_object(reasoning.get("reasoningText")), "text"), "thinking")
    if text := as_object(as_object(block.get("guardContent")).get("text")).get("text"):
        return Text(text)
    if cited := as_object(block.get("citationsContent")).get("content"):
        return Text(cited)
    return None
