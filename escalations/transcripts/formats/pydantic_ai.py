"""Pydantic AI's requests and responses."""

from typing import Any

from escalations.transcripts.formats.content import parse_content, parse_reasoning
from escalations.transcripts.text import attachment_label
from escalations.transcripts.types import Call, Json, Message, Part, Result, Text
from escalations.transcripts.values import as_list, as_object, get_str

_LABELS = {
    "system-prompt": "System prompt",
    "instruction": "Instructions",
    "compaction": "Earlier messages, summarised",
}


def parse(entry: Json) -> Message | None:
    if entry.get("kind") not in ("request", "response") or "parts" not in entry:
        return None
    parts = [part for item in as_list(entry["parts"]) for part in _parse_part(item)]
    return Message("assistant" if entry["kind"] == "response" else "user", parts)


def _parse_part(entry: Any) -> list[Part]:
    part = as_object(entry)
    kind = get_str(part, "part_kind")
    content = part.get("content")
    name = get_str(part, "tool_name")
    call_id = get_str(part, "tool_call_id")
    if kind in ("text", "user-prompt"):
        return parse_content(content)
    if kind in _LABELS and content:
        return [Text(content, "attachment", _LABELS[kind])]
    if kind == "thinking":
        return [parse_reasoning(part)]
    if kind.endswith("tool-call"):
        return [Call(name, part.get("args"), call_id)]
    if kind.endswith("tool-return"):
        return [Result(content, call_id, name, get_str(part, "outcome") not in ("", "success"))]
    if kind in ("retry-prompt", "retry-feedback"):
        return [Result(content, call_id, name, failed=True) if name else Text(content, "error", "Asked to retry")]
    if kind == "file":
        return [Text("", "attachment", attachment_label(content) or "file")]
    return [Text(entry, "json", kind)]
