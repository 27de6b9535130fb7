"""The histories of SWE-agent and mini-swe-agent, where a command may be text and its output a user's turn."""

import re
from itertools import pairwise
from typing import Any

from escalations.transcripts.formats import chat
from escalations.transcripts.formats.content import parse_content
from escalations.transcripts.formats.records import bookkeeping, failure
from escalations.transcripts.types import Call, Json, Message, Part, Result, Text
from escalations.transcripts.values import as_list, as_object, get_str, without

_RETURN_CODE = re.compile(r"\s*(?:Observation:\s*)?<(?:returncode|exception)>")
_OBSERVATION = ("OBSERVATION:", "EXECUTION RESULT of [")
_FUNCTION = re.compile(r"<function=([\w.-]{1,80})>")
_PARAMETER = re.compile(r"<parameter=([\w.-]{1,80})>")
_FENCE = re.compile(r"^```(\w*)[ \t\r]*$", re.MULTILINE)


def parse(entry: Json) -> Message | None:
    role = entry.get("role")
    if entry.get("is_demo"):
        return bookkeeping(entry.get("content") or entry, "Demonstration")
    extra = as_object(entry.get("extra"))
    if role == "exit":
        return _parse_exit(entry, extra)
    if extra.get("interrupt_type") == "FormatError":
        return failure(entry.get("content"), "Format error")
    if role != "assistant" or entry.get("tool_calls"):
        return None
    commands = [get_str(as_object(action), "command") for action in as_list(extra.get("actions"))]
    action = get_str(entry, "action") if "thought" in entry or "message_type" in entry else ""
    if not (action or any(commands)) or not (message := chat.parse(entry)):
        return None
    if action and "thought" in entry:
        message.parts = parse_content(entry["thought"])
    elif _split_command(message):
        message.parts.pop()
    message.parts += [Call("action", action)] if action else [Call("bash", command) for command in commands]
    return message


def find_ending(document: Json, history: list[Any]) -> list[Json]:
    """Return what a trajectory file has beyond its history: the last command's output, and a failed exit."""
    ending: list[Json] = []
    last = as_object(history[-1])
    step = as_object((as_list(document.get("trajectory")) or [None])[-1])
    action = get_str(last, "action").strip()
    if last.get("role") == "assistant" and action and action == get_str(step, "action").strip():
        ending.append({"role": "tool", "content": step.get("observation")})
    info = as_object(document.get("info"))
    if last.get("role") != "exit" and get_str(info, "exit_status").lower() not in ("", "submitted"):
        extra = {key: info.get(key) for key in ("exit_status", "submission", "traceback")}
        ending.append({"role": "exit", "extra": extra})
    return ending


def mark_observations(entries: list[Any], messages: list[Message]) -> None:
    """Turn each user's turn that is really a command's output into that command's result."""
    saw_return_code = False
    for index, (before, message) in enumerate(pairwise(messages), 1):
        if (message.role != "user" and message.name != "exit") or before.role != "assistant":
            continue
        part = message.parts[0] if message.parts and before.parts else None
        if not isinstance(part, Text) or part.kind != "text" or not isinstance(text := part.content, str):
            continue
        extra = as_object(as_object(entries[index]).get("extra"))
        has_return_code = "returncode" in extra or bool(_RETURN_CODE.match(text))
        saw_return_code |= has_return_code
        is_output = has_return_code or text.startswith(_OBSERVATION) or text.rstrip().endswith("\nbash-$")
        if isinstance(before.parts[-1], Call):
            is_output |= message.name == "exit" or "action" in as_object(entries[index - 1])
        elif is_output or saw_return_code:
            is_output |= _split_command(before)
        if is_output:
            message.role = "tool"
            message.parts[0] = Result(text, failed=bool(extra.get("returncode")))


def _parse_exit(entry: Json, extra: Json) -> Message:
    status = get_str(extra, "exit_status")
    content = entry.get("content")
    if status.lower() in ("", "submitted"):
        return Message("system", [Text(content or extra.get("submission") or "Submitted")], "exit")
    details = without({"message": content, **extra}, "exit_status", "submission", "exception_str")
    message = failure(details, f"Exit: {status}")
    if submission := extra.get("submission"):
        message.parts.append(Text(submission, "attachment", "Submission"))
    return message


def _split_command(message: Message) -> bool:
    """Move the command in the message's last text into a call. Return whether there was one."""
    last = message.parts[-1] if message.parts else None
    if not isinstance(last, Text) or last.kind != "text" or not isinstance(text := last.content, str):
        return False
    fences = list(_FENCE.finditer(text))
    if function := _FUNCTION.search(text):
        body, _, rest = text[function.end() :].partition("</function>")
        names_and_values = _PARAMETER.split(body)[1:]
        values = (value.partition("</parameter>")[0].strip("\n") for value in names_and_values[1::2])
        call = Call(function[1], dict(zip(names_and_values[::2], values, strict=True)) or body.strip())
        start = function.start()
    elif len(fences) >= 2:
        opening, closing = fences[-2:]
        call = Call("bash" if "bash" in opening[1] else "action", text[opening.end() : closing.start()].strip())
        start, rest = opening.start(), text[closing.end() :]
    else:
        return False
    around: list[Part] = [*parse_content(text[:start].strip()), *parse_content(rest.strip())]
    message.parts[-1:] = [*around, call]
    return True
