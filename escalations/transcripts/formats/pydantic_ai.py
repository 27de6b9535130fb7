"""Pydantic AI's requests and responses."""

from typing import Any

from escalations.transcripts.formats.content import parse_content, parse_reasoning
from escalations.transcripts.formats.media import parse_file
from escalations.transcripts.formats.records import approval_note
from escalations.transcripts.types import SUMMARY_LABEL, Call, Json, Message, Part, Result, Text
from escalations.transcripts.values import as_list, as_object, get_str

_LABELS = {"system-prompt": "System prompt", "instruction": "Instructions", "compaction": SUMMARY_LABEL}


class Reader:
    """Every request repeats the instructions. They are shown when they change."""

    def __init__(self) -> None:
        self.instructions = ""

    def parse(self, entry: Json) -> Message | None:
        if entry.get("kind") not in ("request", "response") or "parts" not in entry:
            return None
        parts = [part for item in as_list(entry["parts"]) for part in _parse_part(item)]
        if (instructions := get_str(entry, "instructions")) and instructions != self.instructions:
            self.instructions = instructions
            parts.insert(0, Text(instructions, "attachment", "Instructions"))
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
        if part.get("outcome") == "denied" and isinstance(content, str):
            return [approval_note("denied", content, call_id)]
        return [Result(content, call_id, name, get_str(part, "outcome") not in ("", "success"))]
    if kind in ("retry-prompt", "retry-feedback"):
        return [Result(content, call_id, name, failed=True) if name else Text(content, "error", "Asked to retry")]
    if kind == "file":
        return [parse_file("file", as_object(content))]
    return [Text(entry, "json", kind)]
