"""The events that `codex exec --json` prints, which the Codex SDK passes on."""

from typing import Any

from escalations.transcripts.formats.codex.items import OpenItems, parse_item, parse_unknown_item
from escalations.transcripts.formats.records import error_content, failure, log_record
from escalations.transcripts.types import Json, Message, Repeat, Text
from escalations.transcripts.values import as_object, get_str, is_same, without

_BOOKKEEPING = ("thread.started", "session.created", "turn.started", "turn.completed", "item.plan.delta")
_ACTIONS = ("command_execution", "file_change", "mcp_tool_call", "todo_list", "web_search", "agent_message")


class Reader:
    def __init__(self) -> None:
        self.items = OpenItems()
        self.last_error: Any = None

    def parse(self, entry: Json) -> Message | None:
        kind = get_str(entry, "type")
        previous_error, self.last_error = self.last_error, None
        if kind in ("item.started", "item.updated", "item.completed"):
            return self._parse_item(entry, done=kind == "item.completed")
        if kind in _ACTIONS and "id" in entry and "author" not in entry:  # The SDK's `turn.items`.
            return parse_item(entry, done=True)
        if kind in _BOOKKEEPING:
            if kind == "thread.started":  # Each run numbers its items from 0.
                self.items = OpenItems()
            return log_record(kind, without(entry, "type"))
        if kind == "error" and "role" not in entry and not entry.keys().isdisjoint(("message", "error")):
            self.last_error = error_content(without(entry, "type", "id"))
            return failure(self.last_error, "Error")
        if kind == "turn.failed":
            error = error_content(entry.get("error"))
            # The error that ends a turn is printed twice.
            return Repeat() if error and is_same(error, previous_error) else failure(error, "Turn failed")
        return None

    def _parse_item(self, entry: Json, *, done: bool) -> Message:
        item = as_object(entry.get("item"))
        message = parse_item(item, done=done) or parse_unknown_item(item)
        message.parts = message.parts or [Text(item, "bookkeeping", "Empty message")]
        return self.items.track(item, message, done=done)
