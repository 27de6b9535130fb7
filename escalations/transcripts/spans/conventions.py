"""Reads a span's messages, tool call and error.

The names come from the GenAI conventions, old and new, OpenInference, OpenLLMetry, the Vercel AI SDK and Google ADK.
"""

from itertools import pairwise
from typing import Any

from escalations.transcripts.entries import find_entries
from escalations.transcripts.formats import langchain
from escalations.transcripts.formats.content import parse_content
from escalations.transcripts.messages import is_message, is_pair, parse_entries
from escalations.transcripts.pairing import pair_results
from escalations.transcripts.spans.decoding import Event, Span
from escalations.transcripts.types import Call, Json, Message, Result, Text
from escalations.transcripts.values import as_list, as_object, first, get_str, maybe_json, without

_INPUTS = (
    *("gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt", "llm.prompts"),
    *("ai.prompt.messages", "ai.prompt", "gcp.vertex.agent.llm_request"),
)
_OUTPUTS = (
    *("gen_ai.output.messages", "llm.output_messages", "gen_ai.completion", "llm.completions"),
    *("gcp.vertex.agent.llm_response", "pydantic_ai.all_messages"),
)
_ANY_INPUT = ("input.value", "traceloop.entity.input")
_ANY_OUTPUT = ("output.value", "traceloop.entity.output")
_TOOL_NAMES = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
_TOOL_IDS = ("gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id")
_TOOL_INPUTS = (
    *("gen_ai.tool.call.arguments", "gen_ai.tool.input", "tool_arguments", "ai.toolCall.args", "ai.toolCall.input"),
    *("gcp.vertex.agent.tool_call_args", *_ANY_INPUT),
)
_TOOL_OUTPUTS = (
    *("gen_ai.tool.call.result", "gen_ai.tool.output", "tool_response", "ai.toolCall.result", "ai.toolCall.output"),
    *("gcp.vertex.agent.tool_response", *_ANY_OUTPUT),
)
_MODEL_KINDS = ("chat", "text_completion", "completion", "generate_content", "llm", "call_llm")
_EVENT_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_NOT_RECORDED = ("<elided>", "__REDACTED__")


def is_model_call(span: Span) -> bool:
    kind = _kind(span)
    if kind in _MODEL_KINDS or span.name == "call_llm" or span.name.endswith((".doGenerate", ".doStream")):
        return True
    return not kind and not span.children and first(span.attributes, *_ANY_INPUT, *_ANY_OUTPUT) is None


def read_input(span: Span, *, is_outermost: bool) -> list[Message]:
    entries = _read(span, _INPUTS, "user") or [
        _from_event(event, role) for event in _events(span) if (role := _EVENT_ROLES.get(event.name))
    ]
    if not entries and is_outermost:
        entries = _read(span, _ANY_INPUT, "user")
    instructions = [
        {"role": "system", "content": _blocks(text)} for text in _values(span, "gen_ai.system_instructions")
    ]
    return _parse([*instructions, *entries])


def read_output(span: Span, *, is_outermost: bool) -> list[Message]:
    entries = _read(span, _OUTPUTS, "assistant") or [
        _from_event(event, "assistant") for event in _events(span) if event.name == "gen_ai.choice"
    ]
    text = first(span.attributes, "ai.response.text", "ai.response.object")
    calls = as_list(maybe_json(span.attributes.get("ai.response.toolCalls")))
    if text or calls:
        entries.append({"role": "assistant", "content": [*as_list(text), *calls]})
    if not entries and is_outermost:
        entries = _read(span, _ANY_OUTPUT, "assistant")
    return _parse(entries)


def read_tool_call(span: Span) -> Call | None:
    attributes = span.attributes
    kind = _kind(span)
    if kind not in ("execute_tool", "tool") and (kind or not get_str(attributes, *_TOOL_NAMES[:3])):
        return None
    if attributes.get("gen_ai.tool.name") == "(merged tools)":  # ADK repeats the results of parallel calls.
        return None
    events = {event.name: event.fields for event in span.events}
    arguments = first(attributes, *_TOOL_INPUTS) or events.get("gen_ai.tool.message", {}).get("content")
    output = first(attributes, *_TOOL_OUTPUTS)
    if output is None:
        output = events.get("gen_ai.choice", {}).get("message")
    name = get_str(attributes, *_TOOL_NAMES) or span.name.removeprefix("execute_tool ")
    result = _parse_tool_output(output)
    result.failed |= span.failed or attributes.get("gen_ai.tool.status") == "error"
    if error := read_error(span):
        result.content = {"error": error, "output": result.content} if output and output != error else error
    return Call(name, arguments, get_str(attributes, *_TOOL_IDS), result)


def _parse_tool_output(output: Any) -> Result:
    """LangChain's instrumentations record its whole message."""
    fields = as_object(maybe_json(output))
    message = langchain.parse(as_object(fields.get("output")) or fields)
    return message.parts[0] if message and message.parts and isinstance(message.parts[0], Result) else Result(output)


def read_cause(span: Span) -> str:
    """Return what stays the same about an error in each span that it passes through."""
    messages = [get_str(event.fields, "exception.message") for event in span.events if event.name == "exception"]
    return "\n".join(dict.fromkeys(messages)) or read_error(span)


def read_error(span: Span) -> str:
    """Return the span's status and exceptions as one text, or "" if it has neither."""
    exceptions = [_describe(event.fields) for event in span.events if event.name == "exception"]
    status = span.status_message if span.failed else ""
    if exceptions and status.partition("Traceback (most")[0].rpartition(": ")[2] in exceptions[-1]:
        status = ""
    text = "\n\n".join(filter(None, (status, *exceptions)))
    if text or not span.failed:
        return text
    code = get_str(span.attributes, "error.type", "http.response.status_code", "http.status_code")
    return f"Failed: {code}" if code else "Failed"


def _describe(exception: Json) -> str:
    message = get_str(exception, "exception.message", "content")
    summary = ": ".join(filter(None, (get_str(exception, "exception.type"), message)))
    return f"{summary}\n\n{get_str(exception, 'exception.stacktrace')}".strip()


def _kind(span: Span) -> str:
    names = ("gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind", "llm.request.type")
    return get_str(span.attributes, *names).lower()


def _events(span: Span) -> list[Event]:
    """Logfire puts the events in an attribute."""
    listed = map(as_object, as_list(maybe_json(first(span.attributes, "events", "all_messages_events"))))
    return [*span.events, *(Event(get_str(event, "event.name"), event) for event in listed)]


def _values(span: Span, name: str) -> list[Any]:
    """Return the attribute from the span, or else from its events."""
    value = span.attributes.get(name) or _unflatten(span.attributes, f"{name}.")
    return [value] if value else [event.fields[name] for event in span.events if event.fields.get(name)]


def _unflatten(attributes: Json, prefix: str) -> list[Any]:
    """Return the list that attributes such as `gen_ai.prompt.0.role` describe."""
    tree: Json = {}
    for name in [name for name in attributes if name.startswith(prefix)]:
        *path, last = name.removeprefix(prefix).split(".", 12)
        node = tree
        for key in path:
            if not isinstance(node.get(key), _Node):
                node[key] = _Node()
            node = node[key]
        node[last] = attributes[name]
    return _items(tree)


class _Node(dict[str, Any]):
    """An object that `_unflatten` made, and so may change."""


def _items(node: Any) -> list[Any]:
    if not isinstance(node, dict):
        return as_list(node)
    return [node[key] for key in sorted(filter(str.isdecimal, node), key=lambda key: (len(key), key))]


def _read(span: Span, names: tuple[str, ...], role: str) -> list[Any]:
    for name in names:
        if entries := [entry for value in _values(span, name) for entry in _as_entries(value, role)]:
            return entries
    return []


def _as_entries(value: Any, role: str) -> list[Any]:
    parsed = maybe_json(value)
    if isinstance(parsed, str):
        return [{"role": role, "content": parsed}]
    if prompt := as_object(parsed).get("prompt"):  # The Vercel AI SDK
        parsed = {"messages": [{"role": role, "content": prompt}] if isinstance(prompt, str) else prompt, **parsed}
    entries = [_normalise(entry, role) for entry in find_entries(parsed)]
    if not entries or any(is_pair(entry) or is_message(as_object(entry)) for entry in entries):
        return entries
    return [{"role": role, "content": {"type": "text", "text": value}}] if isinstance(value, str) else entries


def _normalise(entry: Any, role: str) -> Any:
    """Give a message from flattened attributes the shape of a chat message."""
    if isinstance(entry, str):
        return {"role": role, "content": entry}
    fields = {key.removeprefix("message."): value for key, value in as_object(entry).items()}
    fields = as_object(fields["message"]) if fields.keys() == {"message"} else fields
    if "role" not in fields and not isinstance(entry, _Node):
        return entry
    contents = [as_object(item).get("message_content", item) for item in _items(fields.get("contents"))]
    calls = [as_object(item).get("tool_call", item) for item in _items(fields.get("tool_calls"))]
    if "function_call_name" in fields:
        calls.append({"name": fields["function_call_name"], "arguments": fields.get("function_call_arguments_json")})
    content = contents or _blocks(fields.get("content"))
    return {**fields, "role": fields.get("role") or role, "content": content, "tool_calls": calls or None}


def _from_event(event: Event, role: str) -> Json:
    message = maybe_json(event.fields.get("message"))
    fields = message if isinstance(message, dict) else {"content": event.fields.get("message"), **event.fields}
    content = _blocks(fields.get("content"))
    if "parts" in as_object(content):  # Gemini's own message.
        return {**content, "role": content.get("role") or role}
    entry = {"role": fields.get("role") or role, "content": content, "tool_calls": maybe_json(fields.get("tool_calls"))}
    return entry | without({"tool_call_id": first(fields, "id", "tool_call_id"), "name": fields.get("name")})


def _blocks(content: Any) -> Any:
    """Attributes hold a list of content blocks as JSON. Other JSON is the message's text."""
    parsed = maybe_json(content)
    if parsed is content or not isinstance(parsed, list) or not all(isinstance(block, dict) for block in parsed):
        return content
    return content if any(isinstance(part, Text) and part.kind == "json" for part in parse_content(parsed)) else parsed


def _parse(entries: list[Any]) -> list[Message]:
    recorded = [entry for entry in entries if not isinstance(entry, dict) or _has_content(entry)]
    messages = pair_results(parse_entries(recorded)) if recorded else []
    for before, message in pairwise(messages):
        # ADK makes up ids for Gemini's calls, and may give a call's result another one.
        call, result = before.parts[-1] if before.parts else None, message.parts[0]
        if isinstance(call, Call) and call.result is None and isinstance(result, Result):
            call.result = result
            del message.parts[0]
    return [message for message in messages if message.parts]


def _has_content(entry: Json) -> bool:
    """Instrumentation that isn't allowed to record content leaves only the role, or a placeholder."""
    fields = without(entry, "role", "finish_reason", "name")
    return bool(fields) and fields.get("content") not in _NOT_RECORDED
