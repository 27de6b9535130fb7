"""Validates an agent's JSON Schema, and results against it, in bounded time and memory.

Patterns can backtrack and references can multiply, so every check runs in a checker process. A check can take seconds,
or raise `Busy`: don't start one inside a transaction.
"""

import hashlib
import json
import threading
from collections import OrderedDict
from functools import reduce
from typing import Any, Literal

from escalations.lib.exceptions import InputError, pointer_to
from escalations.lib.json import schema_checkers
from escalations.lib.json.schema_runner import Errors
from escalations.lib.redaction import redact_text
from escalations.lib.text import clip, storable

MAX_SCHEMA = 100_000
_TOO_COSTLY = "Checking this result against the agent's `result_schema` takes too much time or memory."
_CACHE_SIZE = 2_000
_MAX_CACHED_CHARACTERS = 4_000

_Audience = Literal["api", "page"]

# Agents repeat their schemas, and a batch repeats its result. Unlike `lru_cache`, this can be read without a check.
_cache: OrderedDict[bytes, Errors] = OrderedDict()
_cache_lock = threading.Lock()


def schema_error(schema: Any) -> str:
    """Why the schema is unusable, as the end of a sentence; empty if it is valid."""
    if not isinstance(schema, dict | bool):
        return "must be a JSON Schema: an object"
    if len(json.dumps(schema)) > MAX_SCHEMA:
        return f"is over the limit of {MAX_SCHEMA:,} characters"
    errors = _run(_request("api", schema, None), "takes too much time or memory to check")
    return next((detail for _, detail in errors), "")


def result_errors(result: Any, schema: Any) -> list[InputError]:
    errors = _run(_request("api", schema, json.dumps(result)), _TOO_COSTLY)
    return [_result_error(path, detail) for path, detail in errors]


def is_known_to_match(result: Any, schema: Any) -> bool:
    """Whether a recent call of `result_errors` found none. It starts no check, so it is safe inside a transaction."""
    return _get_cached(_request("api", schema, json.dumps(result))) == []


def page_errors(result: Any, schema: Any) -> list[tuple[list[str | int], str]]:
    """Each error's path and a message for an operator. Unlike `result_errors`, it also checks `format`."""
    errors = _run(_request("page", schema, json.dumps(result)), _TOO_COSTLY)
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


def _request(audience: _Audience, schema: Any, result_text: str | None) -> str:
    return json.dumps([audience, json.dumps(schema), result_text])


def _run(request: str, too_costly: str) -> Errors:
    if (errors := _get_cached(request)) is not None:
        return errors
    try:
        errors = schema_checkers.run(request)
    except schema_checkers.TooCostly:
        errors = [(None, too_costly)]
    if len(str(errors)) <= _MAX_CACHED_CHARACTERS:
        key = _cache_key(request)
        with _cache_lock:
            _cache[key] = errors
            if len(_cache) > _CACHE_SIZE:
                _cache.popitem(last=False)
    return errors


def _get_cached(request: str) -> Errors | None:
    key = _cache_key(request)
    with _cache_lock:
        if key in _cache:
            _cache.move_to_end(key)
        return _cache.get(key)


def _cache_key(request: str) -> bytes:
    return hashlib.sha256(request.encode()).digest()
