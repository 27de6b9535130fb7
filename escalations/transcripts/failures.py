"""Detects a failed or denied tool call from its result, because most formats have no flag for it."""

import re
from typing import Any

from escalations.transcripts.text import block_text
from escalations.transcripts.types import Json
from escalations.transcripts.values import as_object, first, maybe_json

_EDGE = 1500
_WRAPPERS = ({"result"}, {"output"}, {"content"}, {"name", "content"})  # Gemini's result must be an object.
_EXIT_CODE = re.compile(
    r"(?:^|[(\[<]|(?:command|process) (?:failed|finished|exited|completed) )(?:with )?"
    r"(?:exit[ _]?(?:code|status)|return[ _]?code|(?<=exited with )code)[>:= ]{1,3}(-?\d{1,4})\b",
    re.IGNORECASE | re.MULTILINE,
)
_ERROR_PREFIX = re.compile(
    r"\s*(?:observation:\s*)?(?:\x1b\[[\d;]*m)*"
    r"(?:<tool_use_error>|<error>|\[error\]|[\w.]{0,60}(?:error|exception)(?::|\s\d{3}\b)|fatal:|failed to\b"
    r"|error (?:executing|calling|running|invoking|while|in tool)\b|an error occurred"
    r"|(?:tool (?:call |execution )?|apply_patch verification |exec_command |write_stdin |script )failed"
    r"|\{'error': ['\"{][^'}]"  # A Python dict, printed.
    r"|failed in sandbox|execution error:|script error:|unsupported call:|command timed out\b"  # Codex
    r"|the last command <command>|your proposed edit has introduced new syntax|execution timed out"  # SWE-agent
    r"|your bash command contained syntax errors|no replacement was performed"
    r"|the command '(?s:.{1,1000}?)' was cancelled because)",
    re.IGNORECASE,
)
_ERROR_LINE = re.compile(
    r"^(?:Traceback \(most recent call last\):|(?:ERROR|error|fatal|panic): |npm (?:ERR!|error) "
    r"|[\w.]{1,60}(?:Error|Exception): |aborted by user\b|[^\n]{1,80}: command not found\r?$)",
    re.MULTILINE,
)
# What Claude Code, Codex and the OpenAI Agents SDK tell the model when a person refuses a call.
_DENIALS = (
    "The user doesn't want to proceed with this tool use",
    "exec command rejected by user",
    "patch rejected by user",
    "Tool execution was not approved",
)


def looks_denied(content: Any) -> bool:
    return isinstance(content, str) and content.startswith(_DENIALS)


def looks_failed(content: Any, depth: int = 0) -> bool:
    """Only clear signs count: a file that just mentions an error isn't a failure."""
    if depth > 3:
        return False
    content = maybe_json(content)
    if isinstance(content, str):
        return _text_failed(content)
    if isinstance(content, list):
        return any(looks_failed(block, depth + 1) for block in content if _is_output(block))
    if (text := block_text(content)) is not None:
        return looks_failed(text, depth + 1)
    if isinstance(content, dict) and content.keys() in _WRAPPERS:
        return looks_failed(first(content, "result", "output", "content"), depth + 1)
    return isinstance(content, dict) and _object_failed(content)


def exit_code(fields: Json) -> int | None:
    code = first(fields, "exit_code", "exitCode", "returncode", "return_code")
    if isinstance(code, str) and re.fullmatch("-?[0-9]{1,10}", code):
        return int(code)
    return code if isinstance(code, int) else None


def _is_output(block: Any) -> bool:
    """Whether an item of a list is text or a command's output, rather than a row of the tool's data."""
    return block_text(block) is not None or as_object(block).keys() >= {"stdout", "outcome"}


def _object_failed(content: Json) -> bool:
    outcome = as_object(first(content, "outcome", "metadata"))
    for fields in (content, outcome):
        if (code := exit_code(fields)) is not None:
            return code != 0
    return (
        bool(first(content, "error", "is_error", "isError"))
        or first(content, "success", "ok") is False
        or content.get("status") == "error"
        or outcome.get("type") == "timeout"
    )


def _text_failed(text: str) -> bool:
    if len(text) > 2 * _EDGE:
        text = f"{text[:_EDGE]}\n…{text[-_EDGE:]}"
    lower = text.lower()  # Checking for the words first parses a transcript of long results 3 times as fast.
    if ("exit" in lower or "return" in lower) and (code := _EXIT_CODE.search(text)):
        return int(code[1]) != 0
    return bool(_ERROR_PREFIX.match(text) or _ERROR_LINE.search(text))
