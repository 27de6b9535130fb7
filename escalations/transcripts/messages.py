"""Finds the parser for each entry of a transcript."""

import re
from collections.abc import Callable
from typing import Any

from escalations.transcripts.formats import (
    actions,
    atif,
    autogen,
    chat,
    claude_code,
    langchain,
    pydantic_ai,
    responses,
    swe_agent,
)
from escalations.transcripts.formats.codex import rollout, stream
from escalations.transcripts.types import Call, Json, Message, Repeat, Text
from escalations.transcripts.values import as_object, get_str, make_message, parse_role

_Parser = Callable[[Json], Message | None]
_WRAPPER_KEYS = ("message", "payload", "raw_item", "rawItem", "item", "content")
_SPEAKER = re.compile(r"(\w{2,12}): ?(.+)", re.DOTALL)


def parse_entries(entries: list[Any]) -> list[Message]:
    """Return a message for each entry. One in an unknown format is kept, to be shown as JSON."""
    messages = list(map(_Parsers(entries).parse, entries))
    swe_agent.mark_observations(entries, messages)
    return messages


def is_message(entry: Json) -> bool:
    return _Parsers([]).parse_known(entry) is not None


def is_pair(value: Any) -> bool:
    """LangChain's shorthand: `["user", "Hello"]`."""
    return isinstance(value, list) and len(value) == 2 and isinstance(value[0], str) and parse_role(value[0]) != "other"


class _Parsers:
    def __init__(self, entries: list[Any]) -> None:
        codex = rollout.Reader(entries)
        claude = claude_code.Reader(entries)
        self.logs: tuple[_Parser, ...] = (stream.Reader().parse, codex.parse, claude.parse)
        self.new_records: tuple[_Parser, ...] = (codex.parse_unknown, claude.parse_unknown)
        # Tried in order, so the most lenient comes last.
        self.formats: tuple[_Parser, ...] = (
            pydantic_ai.Reader().parse,
            langchain.parse,
            responses.parse,
            actions.parse,
            autogen.Reader().parse,
            atif.parse,
            swe_agent.parse,
            chat.parse,
            chat.parse_without_role,
        )

    def parse(self, entry: Any) -> Message:
        if isinstance(entry, dict) and (plain := chat.parse_plain(entry)):
            return plain
        if isinstance(entry, str):
            match = _SPEAKER.fullmatch(entry)
            if match and parse_role(match[1]) != "other":
                return make_message(match[1], [Text(match[2])])
            return Message("other", [Text(entry)])
        if is_pair(entry):
            entry = {"role": entry[0], "content": entry[1]}
        message = (self.parse_known(entry) or _try(self.new_records, entry)) if isinstance(entry, dict) else None
        message = message or Message("other", [], get_str(as_object(entry), "type", "kind", "event"))
        if not message.parts and not isinstance(message, Repeat):
            message.parts = [Text(entry, "json")]
        return message

    def parse_known(self, entry: Json) -> Message | None:
        if entry.get("role") and "type" not in entry and "source" not in entry:
            # Trying the most common format first parses 20,000 messages 16% faster.
            return swe_agent.parse(entry) or chat.parse(entry)
        return _try(self.logs, entry) or self._parse_wrapped(entry) or _try(self.formats, entry)

    def _parse_wrapped(self, entry: Json) -> Message | None:
        """Session logs wrap each message in an outer record."""
        if "role" in entry or "step_id" in entry:
            return None
        for key in _WRAPPER_KEYS:
            inner = entry.get(key)
            if not isinstance(inner, dict) or (key == "content" and inner.keys().isdisjoint(("role", "parts"))):
                continue
            if message := _try(self.formats, inner):
                for part in message.parts:
                    if isinstance(part, Call) and entry.get("type") == "tool_approval_item":  # The Agents SDK
                        part.approval = "requested"
                if error := get_str(entry, "error_message", "errorMessage"):  # Google ADK
                    message.parts.append(Text(error, "error"))
                return message
        return None


def _try(parsers: tuple[_Parser, ...], entry: Json) -> Message | None:
    for parse in parsers:
        if message := parse(entry):
            return message
    return None
