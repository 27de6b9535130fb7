"""Validates an agent's JSON Schema, and results against it, in bounded time and memory.

Patterns can backtrack and references can multiply, so all but small, simple schemas run in a child process with
resource limits.
"""

import json
import re
import subprocess
import sys
import threading
from functools import lru_cache, reduce
from pathlib import Path
from typing import Any

from escalations.lib.exceptions import InputError, pointer_to
from escalations.lib.json import schema_messages, schema_runner
from escalations.lib.redaction import redact_text
from escalations.lib.text import clip, storable

MAX_SCHEMA = 100_000
_SMALL = 4_000
_COSTLY = re.compile(r'"(\$\w*[rR]ef|pattern\w*|uniqueItems|unevaluated\w*)"')
_TOO_COSTLY = "Checking this result against the agent's `result_schema` takes too much time or memory."
_IMPORT_ROOT = Path(__file__).parents[3]
_children = threading.BoundedSemaphore(2)


class _TooCostly(Exception):
    pass


def schema_error(schema: Any) -> str:
    """Why the schema is unusable, as the end of a sentence; empty if it is valid."""
    if not isinstance(schema, dict | bool):
        return "must be a JSON Schema: an object"
    text = json.dumps(schema)
    if len(text) > MAX_SCHEMA:
        return f"is over the limit of {MAX_SCHEMA:,} characters"
    try:
        return next((detail for _, detail in _run(schema_runner.run, text, None)), "")
    except _TooCostly:
        return "takes too much time or memory to check"


def result_errors(result: Any, schema: Any) -> list[InputError]:
    try:
        errors = _run(schema_runner.run, json.dumps(schema), json.dumps(result))
    except _TooCostly:
        return [InputError("", _TOO_COSTLY)]
    return [_result_error(path, detail) for path, detail in errors]


def page_errors(result: Any, schema: Any) -> list[tuple[list[str | int], str]]:
    """Each error's path and a message for an operator. Unlike `result_errors`, it also checks `format`."""
    try:
        errors = _run(schema_messages.run, json.dumps(schema), json.dumps(result))
    except _TooCostly:
        errors = [(None, _TOO_COSTLY)]
    return [
        (path or [], storable(clip(redact_text(detail.replace("`", "") if path is None else detail), 400)))
        for path, detail in errors
    ]


def _result_error(path: list[str | int] | None, detail: str) -> InputError:
    pointer = reduce(pointer_to, path or [], "")
    if path is not None:
        where = "result" + pointer.replace("/", ".")
        detail = f"`{where[:120]}`: {detail}."
    return InputError(pointer, redact_text(detail))  # It quotes the schema.


def _run(runner: schema_runner.Runner, schema: str, result: str | None) -> schema_runner.Errors:
    if len(result or "") > _SMALL:
        return _run_in_child(runner, schema, result)
    return _run_cached(runner, schema, result)


# Agents repeat their schemas, and a batch repeats its result.
@lru_cache(maxsize=128)
def _run_cached(runner: schema_runner.Runner, schema: str, result: str | None) -> schema_runner.Errors:
    if len(schema) * max(len(result or ""), 50) > _SMALL * 100 or _COSTLY.search(schema):
        return _run_in_child(runner, schema, result)
    return runner(schema, result)


def _run_in_child(runner: schema_runner.Runner, schema: str, result: str | None) -> schema_runner.Errors:
    command = [sys.executable, "-m", runner.__module__]
    try:
        with _children:
            child = subprocess.run(
                command,
                cwd=_IMPORT_ROOT,
                input=json.dumps([schema, result]),
                capture_output=True,
                text=True,
                timeout=20,
                check=True,
            )
    except subprocess.SubprocessError:
        raise _TooCostly from None
    return [(path, detail) for path, detail in json.loads(child.stdout)]
