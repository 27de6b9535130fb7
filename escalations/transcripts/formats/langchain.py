"""LangChain's messages, from `model_dump`, `dumpd` or `messages_to_dict`, in Python or JavaScript."""

from escalations.transcripts.formats.chat import add_calls, parse_call
from escalations.transcripts.formats.content import parse_content
from escalations.transcripts.types import Call, Json, Message, Part, Result, Text
from escalations.transcripts.values import as_list, as_object, first, get_str, make_message

_TYPES = ("human", "ai", "system", "tool", "function", "chat")


def parse(entry: Json) -> Message | None:
    if "type" not in entry:
        return None
    fields = as_object(first(entry, "kwargs", "data")) or entry
    kind = _kind(entry)
    if kind not in _TYPES or fields.keys().isdisjoint(("content", "tool_calls")):
        return None
    name = get_str(fields, "name")
    if kind in ("tool", "function"):
        failed = fields.get("status") == "error"
        return Message("tool", [Result(fields.get("content"), get_str(fields, "tool_call_id"), name, failed)])
    return make_message(get_str(fields, "role") or kind, _parse_parts(fields), name)


def _kind(entry: Json) -> str:
    """Return `ai` for the type `ai`, and for the classes `AIMessage` and `AIMessageChunk`."""
    path = as_list(entry.get("id"))
    name = path[-1] if entry["type"] == "constructor" and path else entry["type"]
    return name.removesuffix("Chunk").removesuffix("Message").lower() if isinstance(name, str) else ""


def _parse_parts(fields: Json) -> list[Part]:
    extra = as_object(fields.get("additional_kwargs"))
    parts = parse_content(fields.get("content"))
    if thoughts := extra.get("reasoning_content"):
        parts.insert(0, Text(thoughts, "thinking"))
    if refusal := extra.get("refusal"):
        parts.append(Text(refusal, "error", "Refusal"))
    calls = [parse_call(call) for call in as_list(fields.get("tool_calls"))]
    for invalid in as_list(fields.get("invalid_tool_calls")):
        calls.append(parse_call(invalid))
        if isinstance(calls[-1], Call):
            calls.append(Text(invalid.get("error") or "The arguments could not be parsed.", "error", "Invalid call"))
    # `additional_kwargs` repeats the calls in the provider's form; old versions have only that.
    add_calls(parts, calls or [parse_call(call) for call in as_list(first(extra, "tool_calls", "function_call"))])
    return parts
