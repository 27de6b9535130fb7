"""Codex's items: the messages and actions that it shows to a person."""

from typing import Any

from escalations.transcripts.failures import exit_code
from escalations.transcripts.formats.content import parse_content
from escalations.transcripts.formats.records import bookkeeping, error_content, failure, label_for
from escalations.transcripts.types import Call, Json, Message, Part, Repeat, Result, Text
from escalations.transcripts.values import as_list, as_object, first, get_str, without

_FAILED_STATES = frozenset(("failed", "errored", "interrupted"))
_BOOKKEEPING = {
    "contextcompaction": "Context compacted",
    "enteredreviewmode": "Review started",
    "extension": "Extension",
    "hookprompt": "Hook prompt",
    "subagentactivity": "Subagent activity",
}


class OpenItems:
    """An item is sent when it starts, changes and ends. It is shown where it started, as it was last sent."""

    def __init__(self) -> None:
        self.messages: dict[tuple[str, str], Message] = {}

    def track(self, item: Json, message: Message, *, done: bool) -> Message:
        key = (get_str(item, "id"), item_kind(item))
        earlier = self.messages.pop(key, None)
        if not done:
            self.messages[key] = earlier or message
        if earlier is None:
            return message
        for before, after in zip(earlier.parts, message.parts, strict=False):
            if isinstance(before, Call) and isinstance(after, Call):
                after.arguments = after.arguments or before.arguments
        earlier.parts = message.parts or earlier.parts
        return Repeat()


def item_kind(item: Json) -> str:
    """The stream spells a type `command_execution`, and a rollout `CommandExecution`."""
    return get_str(item, "type", "item_type").replace("_", "").lower()


def parse_item(item: Json, *, done: bool) -> Message | None:
    kind = item_kind(item)
    if kind in ("usermessage", "agentmessage", "assistantmessage", "plan"):
        blocks = [*as_list(first(item, "text", "message", "content")), *map(_image, as_list(item.get("images")))]
        return Message("user" if kind == "usermessage" else "assistant", parse_content(list(map(_block, blocks))))
    if kind == "reasoning":
        thoughts = [text for key in ("text", "summary_text", "raw_content") for text in as_list(item.get(key))]
        return Message("assistant", [Text(text, "thinking") for text in thoughts])
    if kind == "error":
        return failure(without(item, "id", "type", "item_type"), "Error")
    if kind == "exitedreviewmode" and item.get("review_output"):
        return Message("assistant", [Text(item["review_output"])], "review")
    if kind in _BOOKKEEPING or kind == "exitedreviewmode":
        label = _BOOKKEEPING.get(kind, "Review ended")
        return failure(item, label) if _failed(item) else bookkeeping(item, label)
    call = _parse_call(item, kind)
    if call is None:
        return None
    call.call_id = get_str(item, "id")
    if item.get("status") == "declined":
        call.approval = "denied"
    if kind == "todolist" or (done and item.get("status") != "in_progress"):
        call.result = Result(_output(item), failed=_failed(item))
    parts: list[Part] = [call]
    return Message("assistant", parts)


def parse_unknown_item(item: Json) -> Message:
    kind = get_str(item, "type")
    return failure(item, label_for(kind)) if _failed(item) else Message("other", [Text(item, "json")], kind)


def _image(url: Any) -> Json:
    return {"type": "image", "image_url": url}


def _block(block: Any) -> Any:
    return block.get("text") if as_object(block).get("type") == "Text" else block


def _parse_call(item: Json, kind: str) -> Call | None:
    if kind == "commandexecution":
        return Call("shell", without({"command": item.get("command")}))
    if kind == "filechange":
        return Call("apply_patch", item.get("changes"))
    if kind in ("mcptoolcall", "dynamictoolcall"):
        name = ".".join(filter(None, (get_str(item, "server", "namespace"), get_str(item, "tool"))))
        return Call(name or "tool", item.get("arguments"))
    if kind in ("collabtoolcall", "collabagenttoolcall"):
        return Call(get_str(item, "tool") or "agent", item.get("prompt") or item.get("receiver_thread_ids"))
    if kind == "websearch":
        return Call("web_search", item.get("query") or item.get("action"))
    if kind == "imageview":
        return Call("view_image", item.get("path"))
    if kind == "imagegeneration":
        return Call("image_generation", item.get("revised_prompt"))
    if kind == "todolist":
        return Call("todo_list", "\n".join(_todo(as_object(todo)) for todo in as_list(item.get("items"))))
    return None


def _todo(todo: Json) -> str:
    return f"{'☑' if todo.get('completed') else '☐'} {get_str(todo, 'text')}"


def _output(item: Json) -> Any:
    streams = {name: text for name in ("stdout", "stderr") if (text := get_str(item, name))}
    printed = get_str(item, "aggregated_output") or (streams if len(streams) > 1 else "".join(streams.values()))
    if item.get("exit_code") is not None:
        return {"exit_code": item["exit_code"], "output": printed}
    result = first(item, "result", "results", "content_items", "agents_states")
    if without(as_object(result), "isError").keys() == {"content"}:
        result = result["content"]
    error = error_content(item.get("error"))
    if error and result:
        return {"error": error, "result": result}
    return error or result or printed or label_for(get_str(item, "status"))


def _failed(item: Json) -> bool:
    agents = as_object(item.get("agents_states")).values()
    reported = item.get("error") or first(as_object(item.get("result")), "isError", "is_error") or exit_code(item)
    states = [get_str(fields, "status") for fields in (item, *map(as_object, agents))]
    return bool(reported) or item.get("success") is False or not _FAILED_STATES.isdisjoint(states)
