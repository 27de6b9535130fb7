"""Claude Code's session logs, and the stream that `--output-format stream-json` and the Claude Agent SDK give."""

import re
from functools import cached_property
from typing import Any

from escalations.transcripts.formats import chat
from escalations.transcripts.formats.content import parse_content
from escalations.transcripts.formats.records import approval_note, bookkeeping, failure, label_for, reports_error
from escalations.transcripts.types import SUMMARY_LABEL, Json, Message, Part, Repeat, Text
from escalations.transcripts.values import as_list, as_object, first, get_str, is_same, without

_ENVELOPE = (
    *("type", "uuid", "parentUuid", "leafUuid", "sessionId", "session_id", "timestamp", "cwd", "gitBranch", "version"),
    *("userType", "isSidechain", "isMeta", "slug", "entrypoint", "subtype"),
)
# These types are common words, so they count only in a record with one of Claude Code's own fields.
_COMMON = ("system", "result", "summary", "progress", "attachment", "mode", "tag", "started")
_MARKS = ("uuid", "sessionId", "session_id", "leafUuid", "subtype", "agentId", "toolUseID", "attachment")
_BOOKKEEPING = frozenset(
    (
        *("agent-color", "agent-name", "agent-setting", "ai-title", "attribution-snapshot", "bridge-session"),
        *("content-replacement", "custom-title", "file-history-delta", "file-history-snapshot", "last-prompt"),
        *("permission-mode", "pr-link", "queue-operation", "task-summary", "worktree-state"),
        *("atis-latch", "cost-state", "fork-context-ref", "frame-link", "history-suppression", "isolation-latch"),
        *("active_goal", "auth_status", "control_cancel_request", "control_request", "control_response"),
        *("conversation_reset", "keep_alive", "prompt_suggestion", "rate_limit_event", "stream_event"),
        *("tool_progress", "tool_use_summary"),
    )
)
_FAILED_KINDS = ("max_turns_reached", "refusal_no_fallback", "_lost", "hook_stopped_continuation")
_COMMAND_ERROR = re.compile("<local-command-stderr>(?!</)|<local-command-stdout>Error")
_TASK_STATUS = re.compile(r"<status>(\w+)</status>")
_INJECTED = ("system-reminder", "local-command-stdout", "local-command-caveat", "ide_opened_file")


class Reader:
    def __init__(self, entries: list[Any]) -> None:
        self.entries = entries
        self.by_uuid: dict[str, Json] = {}
        self.last_text = Text("")

    @cached_property
    def sessions(self) -> set[str]:
        records = map(as_object, self.entries)
        return {_session(record) for record in records if _kind(record) in ("user", "assistant")} - {""}

    def parse(self, entry: Json) -> Message | None:
        kind = _kind(entry)
        if kind in ("user", "assistant"):
            return self._parse_message(entry)
        if kind not in _BOOKKEEPING and (kind not in _COMMON or entry.keys().isdisjoint(_MARKS)):
            return None
        if kind == "result":
            return self._parse_result(entry)
        nested = as_object(as_object(entry.get("data")).get("message"))
        if kind == "progress" and (message := self._parse_message({**nested, "isSidechain": True})):
            return message
        return _parse_record(entry, kind)

    def parse_unknown(self, entry: Json) -> Message | None:
        """Fold away a new type of record in a session's log. One that may be part of the conversation is left."""
        kind = _kind(entry)
        if not kind or "message" in entry or "tool_call" in kind or _session(entry) not in self.sessions:
            return None
        return _parse_record(entry, kind)

    def _parse_message(self, entry: Json) -> Message | None:
        inner = as_object(entry.get("message"))
        message = chat.parse({"role": entry.get("type"), **inner}) if "content" in inner else None
        if message is None:
            return None
        if uuid := get_str(entry, "uuid"):
            if is_same(self.by_uuid.get(uuid), inner):
                return Repeat()
            self.by_uuid[uuid] = inner
        if entry.get("isSidechain") or entry.get("parent_tool_use_id"):
            message.name = "subagent"
        for part in message.parts:
            if isinstance(part, Text) and part.kind == "text" and isinstance(part.content, str):
                if message.role == "user" and len(message.parts) == 1 and (notice := _parse_notice(part.content)):
                    return Message("system", [notice])
                _classify(part, entry)
                if message.role == "assistant":
                    self.last_text = part
        if not message.parts:
            return failure(entry["error"], "API error") if entry.get("error") else bookkeeping(entry, "Empty message")
        return message

    def _parse_result(self, entry: Json) -> Message:
        """The record that ends a run. Its `result` usually repeats the last message."""
        parts = [_parse_denial(as_object(denial)) for denial in as_list(entry.get("permission_denials"))]
        answer = entry.get("result")
        is_repeat = isinstance(answer, str) and answer.strip() == self.last_text.content.strip()
        subtype = get_str(entry, "subtype")
        if subtype.startswith("error") or entry.get("is_error"):
            if not (is_repeat and self.last_text.kind == "error" and not entry.get("errors")):
                label = label_for(subtype) if subtype.startswith("error") else "Run failed"
                errors = [*as_list(answer), *as_list(entry.get("errors")), *as_list(entry.get("error"))]
                parts += [Text(error, "error", label) for error in errors or [label]]
        elif answer and not is_repeat:
            parts.append(Text(answer))
        if output := entry.get("structured_output"):
            parts.append(Text(output))
        self.last_text = Text("")
        details = without(entry, *_ENVELOPE, "result", "errors", "error", "structured_output")
        return Message("assistant", [*parts, Text(details, "bookkeeping", "End of run")])


def _kind(entry: Json) -> str:
    if "type" in entry or "subtype" not in entry:
        return get_str(entry, "type")
    # The Python SDK's dataclasses have no `type`.
    return "result" if "num_turns" in entry else "system" if "data" in entry else ""


def _session(entry: Json) -> str:
    return get_str(entry, "sessionId") or (get_str(entry, "session_id") if "uuid" in entry else "")


def _parse_denial(denial: Json) -> Part:
    note = approval_note("denied", get_str(denial, "message"), get_str(denial, "tool_use_id"))
    note.content = {"denied": without(denial, *_ENVELOPE, "tool_use_id")}
    return note


def _classify(part: Text, entry: Json) -> None:
    """Mark the text that Claude Code wrote itself, in the name of the user or the model."""
    if entry.get("isApiErrorMessage") or entry.get("error"):
        part.kind, part.label = "error", "API error"
    elif entry.get("isCompactSummary"):
        part.kind, part.label = "attachment", SUMMARY_LABEL
    elif entry.get("isMeta") or _is_injected(part.content.strip()):
        part.kind, part.label = "bookkeeping", "Added context"


def _parse_notice(text: str) -> Text | None:
    """How a background task or a slash command ended, which Claude Code tells the model as if the user had."""
    if text.startswith("<task-notification>"):
        status = _TASK_STATUS.search(text)
        return Text(text, "error" if status and status[1] == "failed" else "attachment", "Background task")
    if _COMMAND_ERROR.match(text):
        return Text(text, "error", "Command failed")
    return None


def _is_injected(text: str) -> bool:
    """Whether the text is one of Claude Code's tags, with nothing of the user's outside it."""
    return any(
        text.startswith(f"<{tag}>") and text.partition(f"</{tag}>")[1:] == (f"</{tag}>", "") for tag in _INJECTED
    )


def _parse_record(entry: Json, kind: str) -> Message:
    record = as_object(first(entry, "attachment", "data")) or entry
    name = get_str(entry, "subtype") or get_str(record, "type") or kind
    details = without(record, *_ENVELOPE) or entry
    if kind in ("attachment", "system") and (notice := _parse_notice(get_str(record, "prompt", "content"))):
        return Message("system", [notice])
    if name == "queued_command" and not record.get("isMeta") and record.get("commandMode") in (None, "prompt"):
        return Message("user", parse_content(record.get("prompt")))  # Typed while the agent was working.
    if name == "permission_denied":
        return Message("system", [_parse_denial(record)])
    if name.endswith(_FAILED_KINDS) or reports_error(name, record) or _was_stopped(record):
        return failure(details, label_for(name))
    if record.get("level") == "warning" and record.get("content"):
        return Message("system", parse_content(record["content"]))
    return bookkeeping(details, "Session start" if name == "init" else label_for(name))


def _was_stopped(record: Json) -> bool:
    is_limited = as_object(record.get("rate_limit_info")).get("status") == "rejected"
    return is_limited or bool(first(record, "preventedContinuation", "prevent_continuation"))
