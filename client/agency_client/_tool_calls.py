"""Close the tool calls that a failure left unanswered. Providers refuse a conversation that holds one."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

Call = tuple[Any, Any]  # Its id and its tool's name.

INTERRUPTED = "Error: this call was interrupted and gave no result. It may or may not have taken effect."


def close_tool_calls(messages: Iterable[Any], error: str | BaseException = INTERRUPTED) -> list[Any]:
    """A copy of the transcript in which each unanswered tool call has an error result, where its format wants it.

    Reads OpenAI's Chat Completions and Responses, Anthropic, LangChain and Pydantic AI, as dicts or as objects.
    """
    if isinstance(messages, str | Mapping):
        raise TypeError("close_tool_calls() takes the list of messages itself.")
    text = error if isinstance(error, str) else f"{type(error).__name__}: {error}"
    closed = list(messages)
    for shape in FORMATS:
        closed = _close(closed, shape, text)
    return closed


@dataclass(frozen=True)
class Format:
    calls: Callable[[Any], list[Call]]
    answers: Callable[[Any], list[Any]]
    close: Callable[[Any, list[Call], list[Any], str], list[Any]]
    """From the calling message, its open calls and the results after it, the results that should follow it."""


def _close(messages: list[Any], shape: Format, text: str) -> list[Any]:
    unanswered = _unanswered(messages, shape)
    closed, index = [], 0
    while index < len(messages):
        first, missing = messages[index], []
        closed.append(first)
        missing += unanswered[index]
        index += 1
        while missing and index < len(messages) and shape is RESPONSES and shape.calls(messages[index]):
            closed.append(messages[index])  # There, parallel calls are separate items.
            missing += unanswered[index]
            index += 1
        if missing:
            start = index
            while index < len(messages) and shape.answers(messages[index]):
                index += 1
            closed += shape.close(first, missing, messages[start:index], text)
    return closed


def _unanswered(messages: list[Any], shape: Format) -> list[list[Call]]:
    """For each message, its open calls. Some models reuse ids, so a result answers the latest call with its id."""
    unanswered = [shape.calls(message) for message in messages]
    latest: dict[Any, list[tuple[int, Call]]] = {}
    for index, message in enumerate(messages):
        for call in unanswered[index]:
            latest.setdefault(call[0], []).append((index, call))
        for call_id in shape.answers(message):
            if latest.get(call_id):
                position, call = latest[call_id].pop()
                unanswered[position].remove(call)
    return unanswered


def _get(message: Any, name: str) -> Any:
    return message.get(name) if isinstance(message, Mapping) else getattr(message, name, None)


def _items(message: Any, name: str, tag: str | None = None, *kinds: str) -> list[Any]:
    items = _get(message, name)
    if not isinstance(items, list | tuple):
        return []
    return [item for item in items if tag is None or _get(item, tag) in kinds]


def _chat_calls(message: Any) -> list[Call]:
    calls = _items(message, "tool_calls") if _get(message, "role") == "assistant" else []
    return [(_get(call, "id"), None) for call in calls]


def _chat_answers(message: Any) -> list[Any]:
    return [_get(message, "tool_call_id")] if _get(message, "role") == "tool" else []


def _chat_close(caller: Any, calls: list[Call], results: list[Any], text: str) -> list[Any]:
    return [*results, *({"role": "tool", "tool_call_id": call_id, "content": text} for call_id, _ in calls)]


def _responses_calls(item: Any) -> list[Call]:
    kind = _get(item, "type")
    return [(_get(item, "call_id"), kind)] if kind in ("function_call", "custom_tool_call") else []


def _responses_answers(item: Any) -> list[Any]:
    return [_get(item, "call_id")] if _get(item, "type") in ("function_call_output", "custom_tool_call_output") else []


def _responses_close(caller: Any, calls: list[Call], results: list[Any], text: str) -> list[Any]:
    return [*results, *({"type": f"{kind}_output", "call_id": call_id, "output": text} for call_id, kind in calls)]


def _anthropic_calls(message: Any) -> list[Call]:
    blocks = _items(message, "content", "type", "tool_use") if _get(message, "role") == "assistant" else []
    return [(_get(block, "id"), None) for block in blocks]


def _anthropic_answers(message: Any) -> list[Any]:
    return [_get(block, "tool_use_id") for block in _items(message, "content", "type", "tool_result")]


def _anthropic_close(caller: Any, calls: list[Call], results: list[Any], text: str) -> list[Any]:
    blocks = [{"type": "tool_result", "tool_use_id": key, "content": text, "is_error": True} for key, _ in calls]
    # All of a turn's results go in one message, before any text.
    content = _items(results[0], "content") if results else []
    return [{"role": "user", "content": [*blocks, *content]}, *results[1:]]


def _langchain(message: Any) -> Any:
    """The fields of a message, be it an object, its dump, `message_to_dict` or `dumpd`."""
    return _get(message, "kwargs") or _get(message, "data") or message


def _langchain_calls(message: Any) -> list[Call]:
    fields = _langchain(message)
    if _get(fields, "type") not in ("ai", "AIMessageChunk"):
        return []
    calls = [*_items(fields, "tool_calls"), *_items(fields, "invalid_tool_calls")]
    return [(_get(call, "id"), _get(call, "name")) for call in calls if _get(call, "id") is not None]


def _langchain_answers(message: Any) -> list[Any]:
    fields = _langchain(message)
    return [_get(fields, "tool_call_id")] if _get(fields, "type") == "tool" else _chat_answers(message)


def _langchain_close(caller: Any, calls: list[Call], results: list[Any], text: str) -> list[Any]:
    common = {"type": "tool", "content": text, "status": "error"}
    return [*results, *(_langchain_like(caller, {**common, "tool_call_id": key, "name": name}) for key, name in calls)]


def _langchain_like(caller: Any, fields: dict[str, Any]) -> Any:
    if not isinstance(caller, Mapping):
        return import_module("langchain_core.messages").ToolMessage(**fields)
    if "kwargs" in caller:
        return {**caller, "id": [*caller["id"][:-1], "ToolMessage"], "kwargs": fields}
    return {"type": "tool", "data": fields} if "data" in caller else fields


def _pydantic_calls(message: Any) -> list[Call]:
    parts = _items(message, "parts", "part_kind", "tool-call")
    return [(_get(part, "tool_call_id"), _get(part, "tool_name")) for part in parts]


def _pydantic_answers(message: Any) -> list[Any]:
    parts = _items(message, "parts", "part_kind", "tool-return", "retry-prompt")
    return [_get(part, "tool_call_id") for part in parts]


def _pydantic_close(caller: Any, calls: list[Call], results: list[Any], text: str) -> list[Any]:
    common = {"part_kind": "tool-return", "content": text, "outcome": "failed"}
    parts = [{**common, "tool_call_id": key, "tool_name": name} for key, name in calls]
    existing = _items(results[0], "parts") if results else []
    if isinstance(caller, Mapping):
        return [{**(results[0] if results else {"kind": "request"}), "parts": [*parts, *existing]}, *results[1:]]
    types = import_module("pydantic_ai.messages")
    request = results[0] if results else types.ModelRequest(parts=[])
    return [replace(request, parts=[*(types.ToolReturnPart(**part) for part in parts), *existing]), *results[1:]]


RESPONSES = Format(_responses_calls, _responses_answers, _responses_close)
FORMATS = (
    Format(_chat_calls, _chat_answers, _chat_close),
    RESPONSES,
    Format(_anthropic_calls, _anthropic_answers, _anthropic_close),
    Format(_langchain_calls, _langchain_answers, _langchain_close),
    Format(_pydantic_calls, _pydantic_answers, _pydantic_close),
)
