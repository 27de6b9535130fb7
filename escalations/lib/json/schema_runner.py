"""Runs jsonschema. It also runs as a child process, so it imports nothing else of Agency's, to start quickly."""

import json
import resource
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, SchemaError
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

# Each is a path in the result and a message. An error of the schema itself has no path.
Errors = list[tuple[list[str | int] | None, str]]
Runner = Callable[[str, str | None], Errors]

_CPU_SECONDS = 2
_MEMORY_BYTES = 1 << 30


def run(schema_text: str, result_text: str | None, check: Callable[[Any, Any], Errors] | None = None) -> Errors:
    """Validate the result against the schema or, given no result, the schema itself."""
    schema = json.loads(schema_text)
    try:
        if result_text is not None:
            return (check or _result_errors)(schema, json.loads(result_text))
        problem = _schema_error(schema)
    except RecursionError:
        problem = "refers to itself without end"
    except (ArithmeticError, AttributeError, TypeError, ValueError, Unresolvable) as error:
        problem = f"can't be applied: {str(error)[:200]}"
    if result_text is not None:
        problem = f"The agent's `result_schema` {problem}."
    return [(None, problem)] if problem else []


def serve(runner: Runner) -> None:
    """Answer one request as a child process, within the resource limits."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (_CPU_SECONDS, _CPU_SECONDS))
    with suppress(ValueError):  # macOS has no limit on memory.
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    json.dump(runner(*json.load(sys.stdin)), sys.stdout)


def build_validator(schema: Any, formats: FormatChecker | None = None) -> Validator:
    # An empty registry, or jsonschema would fetch a remote reference.
    return validator_for(schema, Draft202012Validator)(schema, registry=Registry(), format_checker=formats)


def _result_errors(schema: Any, result: Any) -> Errors:
    validator = build_validator(schema)
    return [(list(error.absolute_path), error.message[:300]) for error in islice(validator.iter_errors(result), 20)]


def _schema_error(schema: Any) -> str:
    try:
        validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        return f"is not a valid JSON Schema: {error.message[:300]}"
    root = Resource.from_contents(schema, default_specification=DRAFT202012)
    if reference := _unresolvable_ref(root, Registry().resolver_with_root(root)):
        return f"has the `$ref` {reference[:200]!r}, which points outside it; a remote `$ref` is not allowed"
    _result_errors(schema, None)  # Raises if a reference loops.
    return ""


def _unresolvable_ref(part: Resource[Any], resolver: Any) -> str:
    resolver = resolver.in_subresource(part)
    for keyword in ("$ref", "$dynamicRef"):
        if isinstance(part.contents, dict) and isinstance(reference := part.contents.get(keyword), str):
            try:
                resolver.lookup(reference)
            except Unresolvable:
                return reference
    return next(filter(None, (_unresolvable_ref(child, resolver) for child in part.subresources())), "")


if __name__ == "__main__":
    serve(run)
