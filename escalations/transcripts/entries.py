"""Finds the list of entries in a transcript, however it is nested or encoded."""

import re
from collections.abc import Iterator
from typing import Any

from escalations.transcripts.formats import swe_agent
from escalations.transcripts.messages import is_message, is_pair
from escalations.transcripts.spans.decoding import find_records
from escalations.transcripts.types import Json
from escalations.transcripts.values import as_list, as_object, first, maybe_json

_LIST_KEYS = (
    *("messages", "steps", "contents", "history", "chat_history", "message_history", "all_messages"),
    *("conversation", "conversations", "transcript", "trajectory", "traj", "items", "events", "turns", "choices"),
    "candidates",
)
_SYSTEM_KEYS = ("system", "system_prompt", "instructions", "systemInstruction", "system_instruction")
_NEXT_OBJECT = re.compile(r"\n(?=\{)")
_MAX_DEPTH = 6


def find_entries(document: Any) -> list[Any]:
    document = maybe_json(document)
    return list(_entries(split_records(document) if isinstance(document, str) else document, 0))


def split_records(text: str) -> Any:
    """Split JSON Lines, or the indented objects that OpenTelemetry's console exporter prints one after another."""
    body = text.lstrip("\ufeff \r\n")
    if body.startswith(("{\n", "{\r\n")):
        return _NEXT_OBJECT.split(body)
    lines = [line for line in body.split("\n") if line.strip()]
    # A command's output may start with a line or two of plain text.
    return lines if body.startswith("{") or 2 * sum(line.startswith('{"') for line in lines) > len(lines) else text


def _entries(value: Any, depth: int) -> Iterator[Any]:
    if isinstance(value, list) and depth < _MAX_DEPTH and not is_pair(value):
        for item in value:
            if isinstance(item, dict) and ("role" in item or "type" in item):
                yield item
            else:
                yield from _entries(maybe_json(item), depth + 1)
    elif isinstance(value, dict) and (records := find_records(value)):
        yield from records
    elif isinstance(value, dict) and depth < _MAX_DEPTH and (messages := _find_messages(value, search=depth == 0)):
        if system := first(value, *_SYSTEM_KEYS) or first(as_object(value.get("config")), *_SYSTEM_KEYS[-2:]):
            yield {"role": "system", "content": as_object(system).get("parts", system)}
        yield from _entries(messages, depth + 1)
        if value.get("object") == "response" and value.get("error"):
            yield {"type": "error", "error": value["error"]}
        yield from swe_agent.find_ending(value, messages)
    elif value not in (None, "", {}):
        yield value


def _find_messages(data: Json, *, search: bool) -> list[Any]:
    """Return the messages inside an object, unless it is a message itself."""
    if "role" in data or data.keys() >= {"action", "observation"}:
        return []
    for key in _LIST_KEYS:
        if isinstance(messages := data.get(key), list) and messages:
            return messages
    if "parts" in as_object(data.get("contents")):
        return [data["contents"]]
    if not (search or data.get("object") == "response") or is_message(data):
        return []
    if isinstance(data.get("output"), list):
        prompt = data.get("input")
        return [*([["user", prompt]] if isinstance(prompt, str) else as_list(prompt)), *data["output"]]
    return _search(data, 1)


def _search(data: Json, depth: int) -> list[Any]:
    """Find the first list of known messages, under any key."""
    for value in data.values():
        if isinstance(value, list) and any(map(_is_known, value[:5])):
            return value
        if isinstance(value, dict) and depth < _MAX_DEPTH and (found := _search(value, depth + 1)):
            return found
    return []


def _is_known(item: Any) -> bool:
    return isinstance(item, dict) and (is_message(item) or bool(find_records(item)))
