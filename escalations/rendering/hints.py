"""What a value's key, and the keys beside it, say about how to show it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from escalations.rendering.code import find_language

_WORD = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+")
_PATH_KEYS = ("file_path", "path", "filePath", "filepath", "filename", "file_name", "file", "target_file")
_LANGUAGE_KEYS = ("language", "lang")
# Each of these holds the last words of keys: "command" stands for `shell_command` and `testCommand` too.
_COMMANDS = ("command", "commands", "cmd", "cmdline", "argv", "shell", "bash", "script")
_CODE = ("code", "snippet", "program")
_FILE_CONTENTS = ("content", "contents", "text", "source", "body", "str", "string", "edit")
_OUTPUT = ("stdout", "stderr", "log", "logs", "traceback", "stack", "stacktrace", "trace")
_NAMES = ("id", "ids", "path", "paths", "file", "files", "filename", "dir", "cwd", "url", "uri", "name", "key", "sha")
_PATTERNS = ("glob", "pattern", "regex", "selector", "xpath", "query", "expression", "cron", "branch")
_PROSE = ("task", "goal", "anchor", "summary", "question", "answer", "description", "instructions", "prompt", "plan")
_SQL = re.compile(r"\s*(?:SELECT|INSERT|UPDATE|DELETE|WITH|CREATE|ALTER|DROP|TRUNCATE|GRANT|BEGIN)\b")
_LOWER_CASE_SQL = re.compile(r"\s*(?:select\s.{1,300}\sfrom|insert into|update \S+ set|delete from)\s", re.I | re.S)
_PYTHON = re.compile(r"^(?:import \w[\w.]*(?: as \w+)?$|from [\w.]+ import |def \w+\(|print\()", re.MULTILINE)
_JAVASCRIPT = re.compile(r"^(?:const|let|function|export|await) |\bconsole\.log\(|\bdocument\.\w", re.MULTILINE)
_EDIT_KEYS = (
    *((f"old{end}", f"new{end}") for end in ("_string", "_str", "_text", "_content", "_code", "String", "Text", "Str")),
    ("search", "replace"),
)


@dataclass(frozen=True, slots=True)
class Hint:
    key: str = ""
    file_language: str | None = None  # None if no key beside this one names a file or a language.

    @property
    def word(self) -> str:
        return "".join(_WORD.findall(self.key[-40:])[-1:]).lower()

    @property
    def is_diff(self) -> bool:
        return self.word in ("diff", "patch")

    @property
    def is_output(self) -> bool:
        return self.word in _OUTPUT

    @property
    def is_prose(self) -> bool:
        return self.word in _PROSE

    @property
    def is_call(self) -> bool:
        return self.word in ("call", "calls", "args", "arguments")

    @property
    def may_be_prose(self) -> bool:
        return self.word not in (*_NAMES, *_PATTERNS, *_OUTPUT, *_CODE, "diff", "patch")

    def language(self, text: str) -> str | None:
        """The language of a text that is code, which is empty if unknown. None for any other text."""
        word = self.word
        start = text[:2_000]
        if word in _COMMANDS:
            return (word == "script" and (self.file_language or _guess_language(start))) or "bash"
        if word == "sql" or (word in ("query", "statement") and (_SQL.match(start) or _LOWER_CASE_SQL.match(start))):
            return "sql"
        # A `code` is often an error's or a country's.
        if word in _CODE and (self.file_language or "\n" in start or "(" in start or " = " in start):
            return self.file_language or _guess_language(start)
        if word in _FILE_CONTENTS and self.file_language is not None and (self.file_language or "\n" in start):
            return self.file_language
        if start.startswith("#!/"):
            return "python" if "python" in start.partition("\n")[0] else "bash"
        return None


def file_path(fields: Mapping[Any, Any]) -> str:
    return next((fields[key] for key in _PATH_KEYS if isinstance(fields.get(key), str)), "")


def file_language(fields: Mapping[Any, Any]) -> str | None:
    """The language that an object's fields name, which is empty for a file in an unknown one."""
    named = (find_language(fields[key]) for key in _LANGUAGE_KEYS if isinstance(fields.get(key), str))
    path = file_path(fields)
    return next(filter(None, named), None) or (find_language(path) if path else None)


def edit_keys(fields: Mapping[Any, Any]) -> tuple[str, str] | None:
    """The keys of the old and the new text, if the object is an edit tool's arguments."""
    for old, new in _EDIT_KEYS:
        if isinstance(fields.get(old), str) and isinstance(fields.get(new), str) and fields[old] != fields[new]:
            return old, new
    return None


def _guess_language(code: str) -> str:
    return "python" if _PYTHON.search(code) else "javascript" if _JAVASCRIPT.search(code) else ""
