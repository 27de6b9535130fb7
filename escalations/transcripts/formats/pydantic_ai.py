"""Pydantic AI's requests and responses."""

from typing import Any

from escalations.transcripts.formats.content import read_content, read_reasoning
from escalations.transcripts.text import attachment_label
from escalations.transcripts.types import Call, Json, Message, Part, Result, Text
from escalations.transcripts.values import as_list, as_object, word

_ASIDES = {
    "system-prompt": "System prompt",
    "instruction": "Instructions",
    "compaction": "Earlier messages, summarised",
}


def read(entry: Json) -> Message | None:
    if entry.get("kind") not in ("request", "response") or "parts" not in entry:
        return None
    parts = [part for each in as_list(entry["parts"]) for part in _read_part(each)]
    return Message("assistant" if entry["kind"] == "response" else "user", parts)


def _read_part(entry: Any) -> list[Part]:
    part = as_object(entry)
    kind, content = word(part, "part_kind"), part.get("content")
    name, call_id = word(part, "tool_name"), word(part, "tool_call_id")
    if kind in ("text", "user-prompt"):
        return read_content(content)
    if kind in _ASIDES and content:
        return [Text(content, "attachment", _ASIDES[kind])]
    if kind == "thinking":
        return [read_reasoning(part)]
    if kind.endswith("tool-call"):
        return [Call(name, part.get("args"), call_id)]
    if kind.endswith("tool-return"):
        return [Result(content, call_id, name, word(part, "outcome") not in ("", "success"))]
    if kind in ("retry-prompt", "retry-feedback"):
        return [Result(content, call_id, name, failed=True) if name else Text(content, "error", "Asked to retry")]
    if kind == "file":
        return [Text("", "attachment", attachment_label(content) or "file")]
    return [Text(entry, "json", kind)]
