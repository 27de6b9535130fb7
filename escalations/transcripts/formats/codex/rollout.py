"""Codex's rollouts, which hold most things twice: as a Responses item for the model, and as an event for the screen.

The Responses item is shown. An event is shown when it has no such twin, and adds how its twin's call ended.
"""

from collections import Counter
from functools import cached_property
from typing import Any

from escalations.transcripts.failures import looks_failed
from escalations.transcripts.formats import chat, responses
from escalations.transcripts.formats.codex.events import find_item, parse_event
from escalations.transcripts.formats.codex.items import OpenItems, item_kind, parse_item, parse_unknown_item
from escalations.transcripts.formats.records import bookkeeping, log_record
from escalations.transcripts.types import SUMMARY_LABEL, Call, Json, Message, Part, Repeat, Result, Text
from escalations.transcripts.values import as_object, comparable, get_str

_BOOKKEEPING = (
    *("session_meta", "turn_context", "world_state", "compacted", "retained_context", "token_usage_record"),
    *("inter_agent_communication_metadata", "security_risk_score", "realtime_item"),
)
_CONTEXT = (
    *("<environment_context>", "<user_instructions>", "<permissions instructions>", "<collaboration_mode>"),
    *("<skills_instructions>", "<apps_instructions>", "<plugins_instructions>", "# AGENTS.md instructions"),
)


class _Twins:
    """What a rollout's Responses items hold, and how its events say that each call ended."""

    def __init__(self, entries: list[Any]) -> None:
        self.texts: Counter[tuple[str, str]] = Counter()
        self.call_ids: set[str] = set()
        self.result_ids: set[str] = set()
        self.has_searches = False
        self.outcomes: dict[str, Call] = {}
        for entry in map(as_object, entries):
            payload = as_object(entry.get("payload"))
            if entry.get("type") == "response_item" and (message := _parse_response_item(payload)):
                self._add(message)
            elif entry.get("type") == "event_msg":
                item, done = find_item(payload)
                if done and (message := parse_item(item, done=True)):
                    self.outcomes |= {part.call_id: part for part in message.parts if isinstance(part, Call)}

    def _add(self, message: Message) -> None:
        self.texts.update((message.role, text) for text in _texts(message))
        for part in message.parts:
            if isinstance(part, Call):
                self.call_ids.add(part.call_id)
                self.has_searches |= part.name == "web_search"
            elif isinstance(part, Result):
                self.result_ids.add(part.call_id)


class Reader:
    def __init__(self, entries: list[Any]) -> None:
        self.entries = entries
        self.items = OpenItems()
        self.repeats: Counter[tuple[str, str, str]] = Counter()
        self.said: set[str] = set()
        self.is_unwrapped = False

    @cached_property
    def twins(self) -> _Twins:
        return _Twins(self.entries)

    @cached_property
    def is_rollout(self) -> bool:
        return any(as_object(entry).get("type") in ("session_meta", "response_item") for entry in self.entries)

    def parse(self, entry: Json) -> Message | None:
        kind = get_str(entry, "type")
        payload = entry.get("payload")
        if not isinstance(payload, dict):
            return self._parse_unwrapped(entry, kind)
        if kind == "response_item":
            message = _parse_response_item(payload)
            for part in message.parts if message else ():
                self._add_outcome(part)
            return message
        if kind == "event_msg":
            return self._parse_event(payload)
        if kind == "compacted" and payload.get("message"):
            return Message("system", [Text(payload["message"], "attachment", SUMMARY_LABEL)])
        if kind == "inter_agent_communication":
            return chat.parse(payload)
        return log_record(kind, payload) if kind in _BOOKKEEPING else None

    def parse_unknown(self, entry: Json) -> Message | None:
        """Fold away a new type of record in a rollout. One that may be part of the conversation is left."""
        kind = get_str(entry, "type")
        payload = entry.get("payload")
        if not isinstance(payload, dict) or kind in ("", "response_item", "event_msg") or not self.is_rollout:
            return None
        return log_record(kind, payload)

    def _parse_unwrapped(self, entry: Json, kind: str) -> Message | None:
        """The first rollouts had a header and bare Responses items. The first streams had a header and events."""
        if kind:
            return _parse_response_item(entry) if self.is_unwrapped and kind == "message" else None
        if "id" in entry and "type" in as_object(entry.get("msg")):
            return self._parse_event(entry["msg"])
        if entry.keys() == {"prompt"}:
            return Message("user", [Text(entry["prompt"])])
        is_header = {"id", "timestamp"} <= entry.keys() <= {"id", "timestamp", "instructions", "git", "cwd", "model"}
        if is_header or entry.get("record_type") == "state" or entry.keys() >= {"workdir", "sandbox", "model"}:
            self.is_unwrapped = True
            return bookkeeping(entry, "Session state")
        return None

    def _parse_event(self, event: Json) -> Message | None:
        item, done = find_item(event)
        message = parse_item(item, done=done) or (parse_unknown_item(item) if item else None)
        if message is None:
            message = parse_event(event)
            answer = get_str(event, "last_agent_message").strip()
            if answer and answer not in self.said and not self.twins.texts["assistant", answer]:
                return Message("assistant", [Text(answer), *message.parts])
            return message
        self.said.update(_texts(message))
        if not message.parts or self._is_repeat(get_str(event, "type"), message):
            return Repeat()
        if item_kind(item) == "websearch" and self.twins.has_searches:  # Its twin has no id to match.
            return bookkeeping(event, "Web search")
        return self.items.track(item, message, done=done)

    def _is_repeat(self, event_type: str, message: Message) -> bool:
        if isinstance(call := message.parts[0], Call):
            return bool(call.call_id) and call.call_id in self.twins.call_ids
        keys = [(event_type, message.role, text) for text in _texts(message)]
        self.repeats.update(keys)
        return bool(keys) and all(self.repeats[key] <= self.twins.texts[key[1:]] for key in keys)

    def _add_outcome(self, part: Part) -> None:
        outcome = None if isinstance(part, Text) or not part.call_id else self.twins.outcomes.get(part.call_id)
        if outcome is None or outcome.result is None:
            return
        if isinstance(part, Call):
            part.approval = outcome.approval
            if part.call_id not in self.twins.result_ids and (part.result is None or outcome.result.failed):
                part.result = self.twins.outcomes.pop(part.call_id).result
        elif isinstance(part, Result) and outcome.result.failed:
            del self.twins.outcomes[part.call_id]
            part.failed = True
            if not outcome.approval and not looks_failed(part.content):  # The command ended after it was answered.
                part.content = {"output": part.content, "ended with": outcome.result.content}


def _parse_response_item(item: Json) -> Message | None:
    if item.get("type") == "reasoning" and not (item.get("summary") or item.get("content")):
        return bookkeeping("Not disclosed by the model.", "Reasoning")
    message = responses.parse(item) or chat.parse(item)
    if message and message.role in ("user", "system"):
        for part in message.parts:
            if isinstance(part, Text) and isinstance(part.content, str) and _is_context(part.content):
                part.kind, part.label = "bookkeeping", "Instructions and environment"
    return message


def _is_context(text: str) -> bool:
    text = text.strip()
    return (text.startswith(_CONTEXT) and text.endswith(">")) or text == "</image>" or text.startswith("<image name=")


def _texts(message: Message) -> list[str]:
    """Return each piece of text, reasoning or picture. Reasoning may be a list of blocks."""
    contents = [part.content for part in message.parts if isinstance(part, Text) and part.content]
    blocks = [block for content in contents for block in (content if isinstance(content, list) else [content])]
    texts = (as_object(block).get("text", block) for block in blocks)
    return [text.strip() if isinstance(text, str) else comparable(text) for text in texts]
