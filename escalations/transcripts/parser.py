"""Finds the messages in a transcript, and the reader for each."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from escalations.transcripts.formats import actions, atif, autogen, chat, langchain, pydantic_ai, responses
from escalations.transcripts.pairing import count_repeats, pair
from escalations.transcripts.types import Json, Message, Text, Transcript
from escalations.transcripts.values import as_list, as_object, decoded, first, role_of, spoken_by, word

# Each returns None for a message that isn't in its format. The loosest comes last.
_READERS: tuple[Callable[[Json], Message | None], ...] = (
    pydantic_ai.read,
    langchain.read,
    responses.read,
    actions.read,
    atif.read,
    autogen.read,
    chat.read,
)
_LISTS = (
    *("messages", "steps", "contents", "history", "chat_history", "message_history", "all_messages"),
    *("conversation", "conversations", "transcript", "trajectory", "traj", "items", "events", "turns", "choices"),
)
_ENVELOPES = ("message", "payload", "raw_item", "rawItem", "item", "content")
_SPEAKER = re.compile(r"(\w{2,12}): ?(.+)", re.DOTALL)
_MAX_DEPTH = 6


def read_transcript(document: Any) -> Transcript:
    """Reads any JSON value. What no reader knows is kept, message by message, to be shown as JSON."""
    messages = [_read(entry) for entry in _entries(_unpacked(document), 0)]
    for number, message in enumerate(messages, 1):
        message.number = number
    paired = pair(messages)
    count_repeats(paired)
    return Transcript(paired, len(messages))


def _unpacked(document: Any) -> Any:
    """Frameworks hand out their messages as a string of JSON, or of JSON lines, too."""
    document = decoded(document)
    if isinstance(document, str) and document.startswith("{"):
        return [decoded(line) for line in document.split("\n") if line.strip()]
    return document


def _entries(value: Any, depth: int) -> Iterator[Any]:
    if isinstance(value, list) and depth < _MAX_DEPTH and not _is_pair(value):
        for item in value:
            if isinstance(item, dict) and ("role" in item or "type" in item):
                yield item
            else:
                yield from _entries(decoded(item), depth + 1)
    elif isinstance(value, dict) and depth < _MAX_DEPTH and (held := _held(value, search=depth == 0)):
        if system := first(value, "system", "system_prompt", "instructions", "systemInstruction", "system_instruction"):
            yield {"role": "system", "content": as_object(system).get("parts", system)}
        yield from _entries(held, depth + 1)
    elif value not in (None, "", {}):
        yield value


def _held(holder: Json, *, search: bool) -> list[Any]:
    """The messages that an object holds, if it isn't one itself."""
    if "role" in holder:
        return []
    for key in _LISTS:
        if isinstance(held := holder.get(key), list) and held:
            return held
    if not search or _read_known(holder):
        return []
    if isinstance(holder.get("output"), list):
        asked = holder.get("input")
        return [*([["user", asked]] if isinstance(asked, str) else as_list(asked)), *holder["output"]]
    return _search(holder, 1)


def _search(holder: Json, depth: int) -> list[Any]:
    """The first list of known messages, under any name."""
    for value in holder.values():
        if isinstance(value, list) and any(isinstance(item, dict) and _read_known(item) for item in value[:5]):
            return value
        if isinstance(value, dict) and depth < _MAX_DEPTH and (found := _search(value, depth + 1)):
            return found
    return []


def _is_pair(value: Any) -> bool:
    """LangChain's shorthand: `["user", "Hello"]`."""
    return isinstance(value, list) and len(value) == 2 and isinstance(value[0], str) and role_of(value[0]) != "other"


def _read(entry: Any) -> Message:
    if isinstance(entry, str):
        match = _SPEAKER.fullmatch(entry)
        if match and role_of(match[1]) != "other":
            return spoken_by(match[1], [Text(match[2])])
        return Message("other", [Text(entry)])
    if isinstance(entry, list) and _is_pair(entry):
        entry = {"role": entry[0], "content": entry[1]}
    message = _read_known(entry) if isinstance(entry, dict) else None
    if message and message.parts:
        return message
    if message:
        return Message(message.role, [Text(entry, "json")], message.name)
    return Message("other", [Text(entry, "json")], word(as_object(entry), "type", "kind", "event"))


def _read_known(entry: Json) -> Message | None:
    if "role" in entry and "type" not in entry and "source" not in entry:
        return chat.read(entry)  # The commonest shape skips the queue of readers.
    if "role" not in entry and "step_id" not in entry:
        # Session logs wrap each message in a record of their own.
        for key in _ENVELOPES:
            inner = entry.get(key)
            if isinstance(inner, dict) and (key != "content" or "role" in inner) and (message := _try_readers(inner)):
                return message
    return _try_readers(entry)


def _try_readers(entry: Json) -> Message | None:
    for reader in _READERS:
        if message := reader(entry):
            return message
    return None
