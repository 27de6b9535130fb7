"""OpenAI's chat messages, and the many formats that follow it: a speaker and some content."""

from typing import Any

from escalations.transcripts.formats import vercel
from escalations.transcripts.formats.content import read_content
from escalations.transcripts.types import SHARED_ANSWER, Call, Json, Message, Part, Result, Text
from escalations.transcripts.values import as_list, as_object, first, role_of, spoken_by, word

_CONTENT = ("parts", "content", "blocks", "text", "value", "message", "items")
_CALL_IDS = ("tool_call_id", "toolCallId", "call_id", "tool_use_id")


def read(entry: Json) -> Message | None:
    speaker = word(entry, "role", "from", "speaker", "author", "sender") or _implied_speaker(entry)
    content = next(filter(None, map(entry.get, _CONTENT)), entry.get("content"))
    if not speaker or (content is None and "role" not in entry):
        return None
    if role_of(speaker) == "tool":
        return Message("tool", _read_results(entry, content))
    return spoken_by(speaker, _read_parts(entry, content), word(entry, "name"))


def read_call(entry: Any) -> Part:
    """An entry of `tool_calls`, with its name and arguments inside `function` or beside the id."""
    call = as_object(entry)
    function = as_object(first(call, "function", "custom")) or call
    name = word(function, "name", "function", "function_name", "tool_name", "tool")
    if not name:
        return Text(entry, "json", "tool call")
    arguments = first(function, "arguments", "args", "input", "parameters")
    return Call(name, arguments, word(call, "id", "tool_call_id", "call_id"))


def _implied_speaker(entry: Json) -> str:
    for key in ("type", "source"):
        if role_of(word(entry, key)) != "other":
            return word(entry, key)
    if isinstance(entry.get("content"), list | str):
        # The Claude Agent SDK's dataclasses differ only in their fields.
        if "parent_tool_use_id" in entry or "model" in entry:
            return "assistant" if "model" in entry else "user"
        return word(entry, "name", "agent", "source")
    return ""


def _read_parts(entry: Json, content: Any) -> list[Part]:
    parts = [] if content is None else read_content(content)
    if thoughts := first(entry, "reasoning_content", "reasoning", "thinking"):
        parts.insert(0, Text(thoughts, "thinking"))
    if refusal := entry.get("refusal"):
        parts.append(Text(refusal, "error", "Refusal"))
    if calls := first(entry, "tool_calls", "toolCalls", "function_call"):
        add_calls(parts, [read_call(call) for call in as_list(calls)])
    if invocations := entry.get("toolInvocations"):
        add_calls(parts, [vercel.read_block(as_object(each)) or Text(each, "json") for each in as_list(invocations)])
    if error := first(entry, "error", "errorMessage"):
        parts.append(Text(error, "error"))
    return parts


def add_calls(parts: list[Part], calls: list[Part]) -> None:
    """Adds a message's list of calls, which replace any blocks of its content that tell of the same ones."""
    if parts:
        listed = {call.call_id for call in calls if isinstance(call, Call)}
        parts[:] = [part for part in parts if not (isinstance(part, Call) and part.call_id in listed)]
    parts += calls


def _read_results(entry: Json, content: Any) -> list[Part]:
    if isinstance(content, list):
        parts = read_content(content)
        if any(isinstance(part, Result) for part in parts):
            return parts
    error = entry.get("error")
    failed = bool(error or first(entry, "is_error", "isError")) or entry.get("status") == "error"
    name = word(entry, "name", "tool_name", "toolName", "function")
    result = Result(content if content or not error else error, word(entry, *_CALL_IDS), name, failed)
    if "tool_call_ids" not in entry:
        return [result]
    # One output may answer several calls. It is kept once, with the last of them.
    *earlier, result.call_id = [each for each in as_list(entry["tool_call_ids"]) if isinstance(each, str)] or [
        result.call_id
    ]
    return [*(Result(SHARED_ANSWER, call_id, name) for call_id in earlier), result]
