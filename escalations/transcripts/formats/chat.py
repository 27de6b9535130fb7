"""OpenAI's chat messages, and the many formats that follow it: a speaker and some content."""

from typing import Any

from escalations.transcripts.formats import media, vercel
from escalations.transcripts.formats.content import parse_content
from escalations.transcripts.formats.records import tool_result
from escalations.transcripts.types import SHARED_ANSWER, ApprovalNote, Call, Json, Message, Part, Result, Text
from escalations.transcripts.values import as_list, as_object, first, get_str, make_message, parse_role

_CONTENT = ("parts", "content", "blocks", "text", "value", "message", "items")
_CALL_IDS = ("tool_call_id", "toolCallId", "call_id", "tool_use_id")
_PLAIN_TURN = frozenset(("role", "content", "tool_calls"))
_PLAIN_RESULT = frozenset(("role", "content", "tool_call_id"))


def parse_plain(entry: Json) -> Message | None:
    """Parse a message with only OpenAI's usual keys. It gives what `parse` would, in half the time."""
    role = entry.get("role")
    content = entry.get("content")
    if role == "tool":
        call_id = entry.get("tool_call_id")
        if isinstance(content, str) and isinstance(call_id, str) and _PLAIN_RESULT.issuperset(entry):
            return Message("tool", [Result(content, call_id)])
    elif role in ("assistant", "user", "system") and _PLAIN_TURN.issuperset(entry):
        parts = [] if content is None else parse_content(content)
        if calls := entry.get("tool_calls"):
            add_calls(parts, list(map(parse_call, as_list(calls))))
        return Message(role, parts) if parts else None
    return None


def parse(entry: Json) -> Message | None:
    speaker = get_str(entry, "role", "from", "speaker", "author", "sender") or _implied_speaker(entry)
    content = next(filter(None, map(entry.get, _CONTENT)), entry.get("content"))
    if not speaker or (content is None and "role" not in entry):
        return None
    if parse_role(speaker) == "tool":
        return Message("tool", _parse_results(entry, content))
    return make_message(speaker, _parse_parts(entry, content), get_str(entry, "name"))


def parse_without_role(entry: Json) -> Message | None:
    """Gemini's role is optional. It means the user, unless the parts can only be the model's."""
    if entry.get("role") or not isinstance(entry.get("parts"), list | dict):
        return None
    parts = parse_content(entry["parts"])
    if all(isinstance(part, Text) and part.kind == "json" for part in parts):
        return None
    by_model = any(isinstance(part, Call) or (isinstance(part, Text) and part.kind == "thinking") for part in parts)
    return Message("assistant" if by_model else "user", parts)


def parse_call(entry: Any) -> Part:
    """Parse an entry of `tool_calls`. Its name and arguments are inside `function` or at the top level."""
    call = as_object(entry)
    function = as_object(first(call, "function", "custom")) or call
    name = get_str(function, "name", "function", "function_name", "tool_name", "tool")
    if not name:
        return Text(entry, "json", "tool call")
    arguments = first(function, "arguments", "args", "input", "parameters")
    return Call(name, arguments, get_str(call, "id", "tool_call_id", "call_id"))


def _implied_speaker(entry: Json) -> str:
    for key in ("type", "source"):
        if parse_role(get_str(entry, key)) != "other":
            return get_str(entry, key)
    if isinstance(entry.get("content"), list | str):
        # The Claude Agent SDK's dataclasses differ only in their fields.
        if "parent_tool_use_id" in entry or "model" in entry:
            return "assistant" if "model" in entry else "user"
        return get_str(entry, "name", "agent", "source")
    return ""


def _parse_parts(entry: Json, content: Any) -> list[Part]:
    parts = parse_content(content)
    if thoughts := first(entry, "reasoning_content", "reasoning", "thinking"):
        parts.insert(0, Text(thoughts, "thinking"))
    if files := first(entry, "images", "experimental_attachments"):
        parts += [media.parse_file("file", as_object(file) or {"data": file}) for file in as_list(files)]
    if refusal := entry.get("refusal"):
        parts.append(Text(refusal, "error", "Refusal"))
    if calls := first(entry, "tool_calls", "toolCalls", "function_call"):
        add_calls(parts, [parse_call(call) for call in as_list(calls)])
    if invocations := entry.get("toolInvocations"):
        add_calls(parts, [vercel.parse_block(as_object(item)) or Text(item, "json") for item in as_list(invocations)])
    if error := first(entry, "error", "errorMessage"):
        parts.append(Text(error, "error"))
    return parts


def add_calls(parts: list[Part], calls: list[Part]) -> None:
    """Append the calls to `parts`, replacing any content blocks with the same id, or else the same name."""
    if parts:
        ids = {call.call_id or call.name for call in calls if isinstance(call, Call)}
        parts[:] = [part for part in parts if not (isinstance(part, Call) and (part.call_id or part.name) in ids)]
    parts += calls


def _parse_results(entry: Json, content: Any) -> list[Part]:
    if responses := entry.get("tool_responses"):  # AutoGen 0.2, whose `content` only joins them.
        answers = map(as_object, as_list(responses))
        return [Result(answer.get("content"), get_str(answer, *_CALL_IDS)) for answer in answers]
    if isinstance(content, list):
        parts = parse_content(content)
        if any(isinstance(part, Result | ApprovalNote) for part in parts):
            return parts
    name = get_str(entry, "name", "tool_name", "toolName", "function")
    result = tool_result(content, entry, get_str(entry, *_CALL_IDS), name)
    # One output may answer several calls. It is kept once, with the last of them.
    ids = [item for item in as_list(entry.get("tool_call_ids")) if isinstance(item, str)]
    *earlier, result.call_id = ids or [result.call_id]
    return [*(Result(SHARED_ANSWER, call_id, name) for call_id in earlier), result]
