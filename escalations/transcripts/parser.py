"""Finds the messages in a transcript, and the parser for each."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from escalations.transcripts.formats import actions, atif, autogen, chat, langchain, pydantic_ai, responses
from escalations.transcripts.pairing import count_repeats, pair_results
from escalations.transcripts.types import Json, Message, Text, Transcript
from escalations.transcripts.values import as_list, as_object, first, get_str, make_message, maybe_json, parse_role

# Tried in order, so the most lenient comes last.
_PARSERS: tuple[Callable[[Json], Message | None], ...] = (
    pydantic_ai.parse,
    langchain.parse,
    responses.parse,
    actions.parse,
    atif.parse,
    autogen.parse,
    chat.parse,
)
_LIST_KEYS = (
    *("messages", "steps", "contents", "history", "chat_history", "message_history", "all_messages"),
    *("conversation", "conversations", "transcript", "trajectory", "traj", "items", "events", "turns", "choices"),
)
_WRAPPER_KEYS = ("message", "payload", "raw_item", "rawItem", "item", "content")
_SPEAKER = re.compile(r"(\w{2,12}): ?(.+)", re.DOTALL)
_MAX_DEPTH = 6


def parse_transcript(document: Any) -> Transcript:
    """Parse any JSON value. A message in an unknown format is kept, to be shown as JSON."""
    document = maybe_json(document)
    if isinstance(document, str) and document.startswith("{"):  # JSON Lines
        document = [maybe_json(line) for line in document.split("\n") if line.strip()]
    messages = [_parse(entry) for entry in _entries(document, 0)]
    for number, message in enumerate(messages, 1):
        message.number = number
    paired = pair_results(messages)
    count_repeats(paired)
    return Transcript(paired, len(messages))


def _entries(value: Any, depth: int) -> Iterator[Any]:
    if isinstance(value, list) and depth < _MAX_DEPTH and not _is_pair(value):
        for item in value:
            if isinstance(item, dict) and ("role" in item or "type" in item):
                yield item
            else:
                yield from _entries(maybe_json(item), depth + 1)
    elif isinstance(value, dict) and depth < _MAX_DEPTH and (messages := _find_messages(value, search=depth == 0)):
        if system := first(value, "system", "system_prompt", "instructions", "systemInstruction", "system_instruction"):
            yield {"role": "system", "content": as_object(system).get("parts", system)}
        yield from _entries(messages, depth + 1)
    elif value not in (None, "", {}):
        yield value


def _find_messages(data: Json, *, search: bool) -> list[Any]:
    """Return the messages inside an object, unless it is a message itself."""
    if "role" in data:
        return []
    for key in _LIST_KEYS:
        if isinstance(messages := data.get(key), list) and messages:
            return messages
    if not search or _parse_known(data):
        return []
    if isinstance(data.get("output"), list):
        prompt = data.get("input")
        return [*([["user", prompt]] if isinstance(prompt, str) else as_list(prompt)), *data["output"]]
    return _search(data, 1)


def _search(data: Json, depth: int) -> list[Any]:
    """Find the first list of known messages, under any key."""
    for value in data.values():
        if isinstance(value, list) and any(isinstance(item, dict) and _parse_known(item) for item in value[:5]):
            return value
        if isinstance(value, dict) and depth < _MAX_DEPTH and (found := _search(value, depth + 1)):
            return found
    return []


def _is_pair(value: Any) -> bool:
    """LangChain's shorthand: `["user", "Hello"]`."""
    return isinstance(value, list) and len(value) == 2 and isinstance(value[0], str) and parse_role(value[0]) != "other"


def _parse(entry: Any) -> Message:
    if isinstance(entry, dict) and (plain := chat.parse_plain(entry)):
        return plain
    if isinstance(entry, str):
        match = _SPEAKER.fullmatch(entry)
        if match and parse_role(match[1]) != "other":
            return make_message(match[1], [Text(match[2])])
        return Message("other", [Text(entry)])
    if isinstance(entry, list) and _is_pair(entry):
        entry = {"role": entry[0], "content": entry[1]}
    message = _parse_known(entry) if isinstance(entry, dict) else None
    message = message or Message("other", [], get_str(as_object(entry), "type", "kind", "event"))
    message.parts = message.parts or [Text(entry, "json")]
    return message


def _parse_known(entry: Json) -> Message | None:
    if "role" in entry and "type" not in entry and "source" not in entry:
        return chat.parse(entry)  # Trying the most common format first parses 20,000 messages 16% faster.
    if "role" not in entry and "step_id" not in entry:
        # Session logs wrap each message in an outer record.
        for key in _WRAPPER_KEYS:
            inner = entry.get(key)
            if isinstance(inner, dict) and (key != "content" or "role" in inner) and (message := _try_parsers(inner)):
                return message
    return _try_parsers(entry)


def _try_parsers(entry: Json) -> Message | None:
    for parse in _PARSERS:
        if message := parse(entry):
            return message
    return None
