"""Runs jsonschema. This can take any time, so only a checker process calls it."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from typing import Any

import jsonschema_rs
from jsonschema import Draft7Validator, Draft202012Validator, FormatChecker, SchemaError
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

# Each is a path in the result and a message. An error of the schema itself has no path.
Errors = list[tuple[list[str | int] | None, str]]


def run(schema_text: str, result_text: str | None, check: Callable[[Any, Any], Errors] | None = None) -> Errors:
    """Validate the result against the schema or, given no result, the schema itself."""
    schema = json.loads(schema_text)
    try:
        if result_text is not None:
            return (check or _result_errors)(schema, json.loads(result_text))
        problem = _schema_error(schema)
    except RecursionError:
        problem = "refers to itself without end"
    except MemoryError:
        raise
    except Exception as error:  # The metaschemas let through much that jsonschema then fails on.
        problem = f"can't be applied: {str(error)[:200]}"
    if result_text is not None:
        problem = f"The agent's `result_schema` {problem}."
    return [(None, problem)] if problem else []


def build_validator(schema: Any, formats: FormatChecker | None = None) -> Validator:
    # An empty registry, or jsonschema would fetch a remote reference.
    return validator_for(schema, Draft202012Validator)(schema, registry=Registry(), format_checker=formats)


def _result_errors(schema: Any, result: Any) -> Errors:
    validator = build_validator(schema)
    return [(list(error.absolute_path), error.message[:300]) for error in islice(validator.iter_errors(result), 20)]


def _schema_error(schema: Any) -> str:
    try:
        _check_against_metaschema(schema)
    except SchemaError as error:
        return f"is not a valid JSON Schema: {error.message[:300]}"
    root = Resource.from_contents(schema, default_specification=DRAFT202012)
    if reference := _unresolvable_ref(root, Registry().resolver_with_root(root)):
        return f"has the `$ref` {reference[:200]!r}, which points outside it; a remote `$ref` is not allowed"
    _result_errors(schema, None)  # Raises if a reference loops.
    return ""


def _check_against_metaschema(schema: Any) -> None:
    """jsonschema takes 13 ms for a 2 KB schema and jsonschema-rs 0.1 ms, so jsonschema sees only the refused ones."""
    draft = validator_for(schema, Draft202012Validator)
    if draft in (Draft7Validator, Draft202012Validator):  # Those that pydantic and zod generate.
        with suppress(ValueError):  # Such as a lone surrogate, which Rust can't read.
            if _fast_metaschema_validator(draft).is_valid(schema):
                return
    draft.check_schema(schema)


@cache
def _fast_metaschema_validator(draft: type[Validator]) -> jsonschema_rs.Validator:
    # With jsonschema's own formats, so that a pattern is still a Python regular expression.
    names = ("regex", "uri", "uri-reference")
    formats: dict[str, Any] = {name: partial(draft.FORMAT_CHECKER.conforms, format=name) for name in names}
    return jsonschema_rs.validator_for(dict(draft.META_SCHEMA), formats=formats, validate_formats=True, offline=True)


def _unresolvable_ref(part: Resource[Any], resolver: Any) -> str:
    resolver = resolver.in_subresource(part)
    for keyword in ("$ref", "$dynamicRef"):
        if isinstance(part.contents, dict) and isinstance(reference := part.contents.get(keyword), str):
            try:
                resolver.lookup(reference)
            except Unresolvable:
                return reference
    return next(filter(None, (_unresolvable_ref(child, resolver) for child in part.subresources())), "")
