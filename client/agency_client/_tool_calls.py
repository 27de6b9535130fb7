"""Add error results for tool calls that a failure left unanswered. Providers reject a conversation that has one."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

Call = tuple[Any, Any]  # The call's id, and its tool name or item type if the format's result needs one.

INTERRUPTED = "Error: this call was interrupted and gave no result. It may or may not have taken effect."


def close_tool_calls(messages: Iterable[Any], error: str | BaseException = INTERRUPTED) -> list[Any]:
    """Return a copy of `messages` in which every unanswered tool call has an error result.

    Use it before resuming an interrupted conversation, which a provider would otherwise reject. Each result goes where
    the message format requires it, and has `error` as its text.

    Supports OpenAI's Chat Completions and Responses, Anthropic, LangChain and Pydantic AI, as dicts or as objects.
    """
    if isinstance(messages, str | Mapping):
        raise TypeError("close_tool_calls() takes the list of messages itself.")
    text = error if isinstance(error, str) else f"{type(error).__name__}: {error}"
    closed = list(messages)
    for message_format in FORMATS:
        closed = _close(closed, message_format, text)
    return closed


@dataclass(frozen=True)
class Format:
    """How one message format represents tool calls and their results."""

    calls: Callable[[Any], list[Call]]
    result_ids: Callable[[Any], list[Any]]
    close: Callable[[Any, list[Call], list[Any], str], list[Any]]
    """Given a message, its unanswered calls, the results after it and the error text, return the completed results."""


def _close(messages: list[Any], message_format: Format, text: str) -> list[Any]:
    unanswered = _unanswered(messages, message_format)
    closed = []
    index = 0
    while index < len(messages):
        first = messages[index]
        closed.append(first)
        missing = list(unanswered[index])
        index += 1
        while (
            missing and index < len(messages) and message_format is RESPONSES and message_format.calls(messages[index])
        ):
            closed.append(messages[index])  # In the Responses format, parallel calls are separate items.
            missing += unanswered[index]
            index += 1
        if missing:
            start = index
            while index < len(messages) and message_format.result_ids(messages[index]):
                index += 1
            closed += message_format.close(first, missing, messages[start:index], text)
    return closed


def _unanswered(messages: list[Any], message_format: Format) -> list[list[Call]]:
    """List each message's unanswered calls. Some models reuse ids, so a result matches the latest call with its id."""
    unanswered = [message_format.calls(message) for message in messages]
    latest: dict[Any, list[tuple[int, Call]]] = {}
    for index, message in enumerate(messages):
        for call in unanswered[index]:
            latest.setdefault(call[0], []).append((index, call))
        for call_id in message_format.result_ids(message):
            if latest.get(call_id):
                position, call = latest[call_id].pop()
                unanswered[position].remove(call)
    return unanswered


def _get(message: Any, name: str) -> Any:
    return message.get(name) if isinstance(message, Mapping) else getattr(message, name, None)


def _items(message: Any, name: str, tag: str | None = None, *kinds: str) -> list[Any]:
    """Return the list in the field `name`. With `tag`, keep only the items whose `tag` field is one of `kinds`."""
    items = _get(message, name)
    if not isinstance(items, list | tuple):
        return []
    return [item for item in items if tag is None or _get(item, tag) in kinds]


def _chat_calls(message: Any) -> list[Call]:
    calls = _items(message, "tool_calls") if _get(message, "role") == "assistant" else []
    return [(_get(call, "id"), None) for call in calls]


def _chat_result_ids(message: Any) -> list[Any]:
    return [_get(message, "tool_call_id")] if _get(message, "role") == "tool" else []


def _chat_close(call_message: Any, calls: list[Call], results: list[Any], text: str) -> list[Any]:
    return [*results, *({"role": "tool", "tool_call_id": call_id, "content": text} for call_id, _ in calls)]


def _responses_calls(item: Any) -> list[Call]:
    kind = _get(item, "type")
    return [(_get(item, "call_id"), kind)] if kind in ("function_call", "custom_tool_call") else []


def _responses_result_ids(item: Any) -> list[Any]:
    return [_get(item, "call_id")] if _get(item, "type") in ("function_call_output", "custom_tool_call_output") else []


def _responses_close(call_message: Any, calls: list[Call], results: list[Any], text: str) -> list[Any]:
    return [*results, *({"type": f"{kind}_output", "call_id": call_id, "output": text} for call_id, kind in calls)]


def _anthropic_calls(message: Any) -> list[Call]:
    blocks = _items(message, "content", "type", "tool_use") if _get(message, "role") == "assistant" else []
    return [(_get(block, "id"), None) for block in blocks]


def _anthropic_result_ids(message: Any) -> list[Any]:
    return [_get(block, "tool_use_id") for block in _items(message, "content", "type", "tool_result")]


def _anthropic_close(call_message: Any, calls: list[Call], results: list[Any], text: str) -> list[Any]:
    blocks = [
        {"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": True} for call_id, _ in calls
    ]
    # All of a turn's results go in one message, before any text.
    content = _items(results[0], "content") if results else []
    return [{"role": "user", "content": [*blocks, *content]}, *results[1:]]


def _langchain_fields(message: Any) -> Any:
    """Return the fields of a message object, its dump, or the output of `message_to_dict` or `dumpd`."""
    return _get(message, "kwargs") or _get(message, "data") or message


def _langchain_calls(message: Any) -> list[Call]:
    fields = _langchain_fields(message)
    if _get(fields, "type") not in ("ai", "AIMessageChunk"):
        return []
    calls = [*_items(fields, "tool_calls"), *_items(fields, "invalid_tool_calls")]
    return [(_get(call, "id"), _get(call, "name")) for call in calls if _get(call, "id") is not None]


def _langchain_result_ids(message: Any) -> list[Any]:
    fields = _langchain_fields(message)
    return [_get(fields, "tool_call_id")] if _get(fields, "type") == "tool" else _chat_result_ids(message)


def _langchain_close(call_message: Any, calls: list[Call], results: list[Any], text: str) -> list[Any]:
    common = {"type": "tool", "content": text, "status": "error"}
    return [
        *results,
        *(
            _langchain_tool_message(call_message, {**common, "tool_call_id": call_id, "name": name})
            for call_id, name in calls
        ),
    ]


def _langchain_tool_message(call_message: Any, fields: dict[str, Any]) -> Any:
    """Build a tool message in the same representation as `call_message`."""
    if not isinstance(call_message, Mapping):
        return import_module("langchain_core.messages").ToolMessage(**fields)
    if "kwargs" in call_message:
        return {**call_message, "id": [*call_message["id"][:-1], "ToolMessage"], "kwargs": fields}
    return {"type": "tool", "data": fields} if "data" in call_message else fields


def _pydantic_calls(message: Any) -> list[Call]:
    parts = _items(message, "parts", "part_kind", "tool-call")
    return [(_get(part, "tool_call_id"), _get(part, "tool_name")) for part in parts]


def _pydantic_result_ids(message: Any) -> list[Any]:
    parts = _items(message, "parts", "part_kind", "tool-return", "retry-prompt")
    return [_get(part, "tool_call_id") for part in parts]


def _pydantic_close(call_message: Any, calls: list[Call], results: list[Any], text: str) -> list[Any]:
    common = {"part_kind": "tool-return", "content": text, "outcome": "failed"}
    parts = [{**common, "tool_call_id": call_id, "tool_name": name} for call_id, name in calls]
    existing = _items(results[0], "parts") if results else []
    if isinstance(call_message, Mapping):
        return [{**(results[0] if results else {"kind": "request"}), "parts": [*parts, *existing]}, *results[1:]]
    types = import_module("pydantic_ai.messages")
    request = results[0] if results else types.ModelRequest(parts=[])
    return [replace(request, parts=[*(types.ToolReturnPart(**part) for part in parts), *existing]), *results[1:]]


RESPONSES = Format(_responses_calls, _responses_result_ids, _responses_close)
FORMATS = (
    Format(_chat_calls, _chat_result_ids, _chat_close),
    RESPONSES,
    Format(_anthropic_calls, _anthropic_result_ids, _anthropic_close),
    Format(_langchain_calls, _langchain_result_ids, _langchain_close),
    Format(_pydantic_calls, _pydantic_result_ids, _pydantic_close),
)
