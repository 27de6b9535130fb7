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
from typing import Any

from escalations.lib.exceptions import InputError, pointer_to
from escalations.lib.json import schema_runner
from escalations.lib.redaction import redact_text

MAX_SCHEMA = 100_000
_SMALL = 4_000
_COSTLY = re.compile(r'"(\$\w*[rR]ef|pattern\w*|uniqueItems|unevaluated\w*)"')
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
        return next((detail for _, detail in _run(text, None)), "")
    except _TooCostly:
        return "takes too much time or memory to check"


def result_errors(result: Any, schema: Any) -> list[InputError]:
    try:
        errors = _run(json.dumps(schema), json.dumps(result))
    except _TooCostly:
        return [
            InputError("", "Checking this result against the agent's `result_schema` takes too much time or memory.")
        ]
    return [_result_error(path, detail) for path, detail in errors]


def _result_error(path: list[str | int] | None, detail: str) -> InputError:
    pointer = reduce(pointer_to, path or [], "")
    if path is not None:
        where = "result" + pointer.replace("/", ".")
        detail = f"`{where[:120]}`: {detail}."
    return InputError(pointer, redact_text(detail))  # It quotes the schema.


def _run(schema: str, result: str | None) -> schema_runner.Errors:
    if len(result or "") > _SMALL:
        return _run_in_child(schema, result)
    return _run_cached(schema, result)


# Agents repeat their schemas, and a batch repeats its result.
@lru_cache(maxsize=128)
def _run_cached(schema: str, result: str | None) -> schema_runner.Errors:
    if len(schema) * max(len(result or ""), 50) > _SMALL * 100 or _COSTLY.search(schema):
        return _run_in_child(schema, result)
    return schema_runner.run(schema, result)


def _run_in_child(schema: str, result: str | None) -> schema_runner.Errors:
    command = [sys.executable, "-P", schema_runner.__file__]
    try:
        with _children:
            child = subprocess.run(
                command, input=json.dumps([schema, result]), capture_output=True, text=True, timeout=20, check=True
            )
    except subprocess.SubprocessError:
        raise _TooCostly from None
    return [(path, detail) for path, detail in json.loads(child.stdout)]
