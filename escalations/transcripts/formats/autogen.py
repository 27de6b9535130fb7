"""AutoGen's messages and events, from AgentChat and from a model's context."""

from collections import Counter
from typing import Any

from escalations.transcripts.formats.chat import parse_call
from escalations.transcripts.formats.content import parse_content
from escalations.transcripts.formats.records import bookkeeping
from escalations.transcripts.types import Call, Json, Message, Part, Repeat, Result, Text
from escalations.transcripts.values import as_list, as_object, comparable, get_str

_CHAT = ("TextMessage", "MultiModalMessage", "StopMessage", "UserMessage", "AssistantMessage")
_RESULTS = ("ToolCallExecutionEvent", "FunctionExecutionResultMessage")
_BOOKKEEPING = {
    "MemoryQueryEvent": "Memory query",
    "ModelClientStreamingChunkEvent": "Streamed text",
    "SelectorEvent": "Choice of speaker",
    "SelectSpeakerEvent": "Choice of speaker",
    "UserInputRequestedEvent": "Input requested",
}


class Reader:
    """A summary or a handoff repeats the calls and results of the events before it, if those were sent."""

    def __init__(self) -> None:
        self.unrepeated: Counter[tuple[str, ...]] = Counter()
        self.outputs: list[str] = []

    def parse(self, entry: Json) -> Message | None:
        kind = get_str(entry, "type")
        source = get_str(entry, "source")
        if not kind[:1].isupper() or not (source or kind in _RESULTS or kind == "ToolCallRequestEvent"):
            return None
        if kind in _BOOKKEEPING:
            return bookkeeping(entry.get("content") or entry, _BOOKKEEPING[kind])
        if kind == "ToolCallSummaryMessage":
            parts = self._parse_summary(entry)
            return _message(source, parts) if parts else Repeat()
        if kind == "HandoffMessage":
            context = [part for item in as_list(entry.get("context")) for part in _parse_context(item)]
            message = _message(source, [*self._unseen(context), *parse_content(entry.get("content"))])
            message.name = f"{source} → {get_str(entry, 'target')}"
            return message
        parts = _parse_parts(entry, kind)
        if not parts:
            return None
        self.unrepeated.update(map(_key, parts))
        if kind in (*_RESULTS, "CodeExecutionEvent"):
            self.outputs = _outputs(parts)
            return Message("tool", parts)
        return _message("user" if kind == "UserMessage" else source, parts)

    def _parse_summary(self, entry: Json) -> list[Part]:
        calls = [parse_call(call) for call in as_list(entry.get("tool_calls"))]
        results = [_parse_result(result) for result in as_list(entry.get("results"))]
        parts = self._unseen([*calls, *results])
        if get_str(entry, "content").strip() != "\n".join(_outputs(results) or self.outputs).strip():
            parts += parse_content(entry.get("content"))
        self.outputs = []
        return parts

    def _unseen(self, parts: list[Part]) -> list[Part]:
        unseen = []
        for part in parts:
            if self.unrepeated[key := _key(part)]:
                self.unrepeated[key] -= 1
            else:
                unseen.append(part)
        return unseen


def _message(source: str, parts: list[Part]) -> Message:
    return Message("user", parts) if source == "user" else Message("assistant", parts, source)


def _parse_context(item: Any) -> list[Part]:
    return _parse_parts(as_object(item), get_str(as_object(item), "type")) or [Text(item, "json")]


def _parse_parts(entry: Json, kind: str) -> list[Part]:
    content = entry.get("content")
    thought: list[Part] = [Text(entry["thought"], "thinking")] if entry.get("thought") else []
    if kind == "ToolCallRequestEvent" or (kind == "AssistantMessage" and isinstance(content, list)):
        return [*thought, *map(parse_call, as_list(content))]
    if kind in _RESULTS:
        return [_parse_result(result) for result in as_list(content)]
    if kind in _CHAT:
        return [*thought, *parse_content(content)]
    if kind == "ThoughtEvent":
        return [Text(content, "thinking")]
    if kind.startswith("StructuredMessage"):
        return [Text(content)]
    if kind == "CodeGenerationEvent":
        blocks = entry.get("code_blocks")
        return [*parse_content(content), *([Call("code_execution", blocks)] if blocks else [])]
    if kind == "CodeExecutionEvent":
        return [Result(entry.get("result"), name="code_execution")]
    return []


def _parse_result(entry: Any) -> Part:
    result = as_object(entry)
    content = result.get("content", entry)
    return Result(content, get_str(result, "call_id"), get_str(result, "name"), bool(result.get("is_error")))


def _outputs(parts: list[Part]) -> list[str]:
    return [part.content for part in parts if isinstance(part, Result) and isinstance(part.content, str)]


def _key(part: Part) -> tuple[str, ...]:
    if isinstance(part, Call):
        return part.call_id, part.name, comparable(part.arguments)
    return part.call_id if isinstance(part, Result) else part.kind, comparable(part.content)
