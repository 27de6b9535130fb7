"""A message's content: a string, or blocks. Any provider's blocks may appear in any framework's messages."""

import re
from typing import Any

from escalations.transcripts.formats import anthropic, gemini, media, vercel
from escalations.transcripts.formats.records import label_for, tool_result
from escalations.transcripts.text import block_text
from escalations.transcripts.types import SUMMARY_LABEL, Call, Json, Part, Text
from escalations.transcripts.values import as_list, first, get_str

_CALLS = ("tool_call", "server_tool_call", "function_call", "toolCall")
_RESULTS = ("tool_call_response", "server_tool_call_response", "server_tool_result", "function_result")
_BOOKKEEPING = ("encrypted_content", "fallback")
_THINK_TAG = re.compile(r"\s*<(think|thinking)>")


def parse_content(content: Any) -> list[Part]:
    if isinstance(content, str):
        return _parse_text(content)
    return [part for block in as_list(content) for part in _parse_block(block)]


def parse_reasoning(block: Json) -> Text:
    thoughts = next(filter(None, map(block.get, ("thinking", "reasoning", "text", "content", "summary"))), None)
    return Text(thoughts or "Not disclosed by the model.", "thinking")


def _parse_text(text: str) -> list[Part]:
    """Split off the reasoning that open models put in tags before the answer."""
    if tag := _THINK_TAG.match(text):
        thoughts, _, answer = text[tag.end() :].partition(f"</{tag[1]}>")
        parts = (Text(thoughts.strip(), "thinking"), Text(answer.strip()))
        return [part for part in parts if part.content]
    return [Text(text)] if text.strip() else []


def _parse_block(block: Any) -> list[Part]:
    if isinstance(block, str):
        return _parse_text(block)
    if not isinstance(block, dict):
        return [Text(block, "json")]
    if (text := block_text(block)) is not None:
        return _parse_text(text)
    if block.get("type") == "step-start" or "cachePoint" in block:
        return []
    for parse in (anthropic.parse_block, vercel.parse_block, gemini.parse_block, _parse_common, media.parse_block):
        if part := parse(block):
            return [part]
    return [Text(block, "json", get_str(block, "type"))]


def _parse_common(block: Json) -> Part | None:
    """Blocks that LangChain, LlamaIndex, OpenTelemetry and others have in common."""
    kind = get_str(block, "type", "block_type", "content_type")
    call_id = get_str(block, "call_id", "tool_call_id", "id")
    name = get_str(block, "name", "tool_name")
    if kind in ("thinking", "redacted_thinking", "reasoning") or (not kind and "thinking" in block):
        return parse_reasoning(block)
    if kind in _CALLS:
        return Call(name, first(block, "args", "arguments", "tool_kwargs", "server_tool_call"), call_id)
    if kind in _RESULTS:
        output = first(block, "response", "result", "output", "server_tool_call_response")
        return tool_result(output, block, call_id, name)
    if kind == "refusal":
        return Text(block.get("refusal"), "error", "Refusal")
    if kind == "compaction":
        return Text(get_str(block, "content"), "attachment", SUMMARY_LABEL)
    if kind in _BOOKKEEPING:
        return Text(block, "bookkeeping", label_for(kind))
    return None
