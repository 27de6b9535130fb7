"""A message's content: a string, or blocks. Frameworks pass providers' blocks through, so any may be anywhere."""

import re
from typing import Any

from escalations.transcripts.formats import anthropic, gemini, vercel
from escalations.transcripts.text import attachment_label, text_of
from escalations.transcripts.types import Call, Json, Part, Result, Text
from escalations.transcripts.values import as_list, first, word

_CALLS = ("tool_call", "server_tool_call", "function_call", "toolCall")
_RESULTS = ("tool_call_response", "server_tool_result", "function_result")
_THINK_TAG = re.compile(r"\s*<(think|thinking)>")


def read_content(content: Any) -> list[Part]:
    if isinstance(content, str):
        return _read_text(content)
    return [part for block in as_list(content) for part in _read_block(block)]


def read_reasoning(block: Json) -> Text:
    thoughts = next(filter(None, map(block.get, ("thinking", "reasoning", "text", "content", "summary"))), None)
    return Text(thoughts or "Not disclosed by the model.", "thinking")


def _read_text(text: str) -> list[Part]:
    """Open models write their reasoning in tags, ahead of the answer."""
    if tag := _THINK_TAG.match(text):
        thoughts, _, answer = text[tag.end() :].partition(f"</{tag[1]}>")
        parts = (Text(thoughts.strip(), "thinking"), Text(answer.strip()))
        return [part for part in parts if part.content]
    return [Text(text)] if text.strip() else []


def _read_block(block: Any) -> list[Part]:
    if isinstance(block, str):
        return _read_text(block)
    if not isinstance(block, dict):
        return [Text(block, "json")]
    if (text := text_of(block)) is not None:
        return _read_text(text)
    if block.get("type") == "step-start":
        return []
    part = anthropic.read_block(block) or vercel.read_block(block) or gemini.read_block(block) or _read_common(block)
    return [part or Text(block, "json", word(block, "type"))]


def _read_common(block: Json) -> Part | None:
    """Blocks that LangChain, LlamaIndex, OpenTelemetry and others spell nearly alike."""
    kind = word(block, "type", "block_type", "content_type")
    call_id, name = word(block, "call_id", "tool_call_id", "id"), word(block, "name", "tool_name")
    if kind in ("thinking", "redacted_thinking", "reasoning") or (not kind and "thinking" in block):
        return read_reasoning(block)
    if kind in _CALLS:
        return Call(name, first(block, "args", "arguments", "tool_kwargs"), call_id)
    if kind in _RESULTS:
        return Result(first(block, "response", "result", "output"), call_id, name, block.get("status") == "error")
    if kind == "refusal":
        return Text(block.get("refusal"), "error", "Refusal")
    if label := attachment_label(block):
        return Text(word(block, "content", "text"), "attachment", label)
    return None
