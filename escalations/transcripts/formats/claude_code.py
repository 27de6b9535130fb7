"""Claude Code's session logs, and the stream that `--output-format stream-json` and the Claude Agent SDK give."""

from typing import Any

from escalations.transcripts.formats import chat
from escalations.transcripts.formats.content import parse_content
from escalations.transcripts.formats.records import approval_note, bookkeeping, failure, label_for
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
_FAILED_KINDS = ("_error", "max_turns_reached", "refusal_no_fallback", "_lost", "hook_stopped_continuation")
_ERROR_FIELDS = ("error", "hookErrors", "compact_error", "failed", "preventedContinuation", "prevent_continuation")
_INJECTED = ("system-reminder", "local-command-stdout", "local-command-caveat", "ide_opened_file")


class Reader:
    def __init__(self) -> None:
        self.by_uuid: dict[str, Json] = {}
        self.last_text = Text("")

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
            if isinstance(part, Text) and part.kind == "text":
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


def _is_injected(text: str) -> bool:
    """Whether the text is one of Claude Code's tags, with nothing of the user's outside it."""
    return any(
        text.startswith(f"<{tag}>") and text.partition(f"</{tag}>")[1:] == (f"</{tag}>", "") for tag in _INJECTED
    )


def _parse_record(entry: Json, kind: str) -> Message:
    record = as_object(first(entry, "attachment", "data")) or entry
    name = get_str(entry, "subtype") or get_str(record, "type") or kind
    details = without(record, *_ENVELOPE) or entry
    if name == "queued_command" and not record.get("isMeta") and record.get("commandMode") in (None, "prompt"):
        return Message("user", parse_content(record.get("prompt")))  # Typed while the agent was working.
    if name == "permission_denied":
        return Message("system", [_parse_denial(record)])
    if name.endswith(_FAILED_KINDS) or any(map(_reports_failure, (record, record.get("patch"), record.get("event")))):
        return failure(details, label_for(name))
    if record.get("level") == "warning" and record.get("content"):
        return Message("system", parse_content(record["content"]))
    return bookkeeping(details, "Session start" if name == "init" else label_for(name))


def _reports_failure(value: Any) -> bool:
    record = as_object(value)
    return (
        any(map(record.get, _ERROR_FIELDS))
        or "error" in (record.get("level"), record.get("outcome"))
        or record.get("status") == "failed"
        or as_object(record.get("rate_limit_info")).get("status") == "rejected"
    )
