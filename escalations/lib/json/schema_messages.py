"""Checks a result for a page: `format` counts, and errors are in plain words. It runs in a checker process."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from jsonschema import ValidationError

from escalations.lib.json import formats, schema_runner

REQUIRED = "This is required."
_MAX_ERRORS = 40
_MAX_LISTED = 20
_TYPES = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
    "null": "null",
}
_LIMITS = {
    "minimum": "Must be at least {limit}.",
    "maximum": "Must be at most {limit}.",
    "exclusiveMinimum": "Must be more than {limit}.",
    "exclusiveMaximum": "Must be less than {limit}.",
    "multipleOf": "Must be a multiple of {limit}.",
    "minLength": "Must have at least {limit} character{s}.",
    "maxLength": "Must have at most {limit} character{s}.",
    "minItems": "Must have at least {limit} item{s}.",
    "maxItems": "Must have at most {limit} item{s}.",
    "minProperties": "Must have at least {limit} field{s}.",
    "maxProperties": "Must have at most {limit} field{s}.",
    "minContains": "Must have at least {limit} item{s} of the kind that the agent's schema asks for.",
    "maxContains": "Must have at most {limit} item{s} of the kind that the agent's schema limits.",
    "uniqueItems": "Must not have the same item twice.",
    "contains": "Must have an item of the kind that the agent's schema asks for.",
}

_Problem = tuple[tuple[str | int, ...], str]


def run(schema_text: str, result_text: str | None) -> schema_runner.Errors:
    return schema_runner.run(schema_text, result_text, _result_errors)


def _result_errors(schema: Any, result: Any) -> schema_runner.Errors:
    errors = schema_runner.build_validator(schema, formats.CHECKER).iter_errors(result)
    problems = dict.fromkeys(_explain_all(islice(errors, _MAX_ERRORS)))
    return [(list(path), message) for path, message in islice(problems, _MAX_ERRORS)]


def _explain_all(errors: Iterable[ValidationError]) -> Iterator[_Problem]:
    for error in errors:
        path = tuple(error.absolute_path)
        if error.validator in ("anyOf", "oneOf") and error.context:
            yield from _explain_union(error)
        elif missing := _missing_keys(error):
            yield from (((*path, key), REQUIRED) for key in missing)
        elif error.validator == "additionalProperties":
            yield from (((*path, key), "The agent's schema has no such field.") for key in _extra_keys(error))
        else:
            yield path, _describe(error)


def _explain_union(error: ValidationError) -> Iterator[_Problem]:
    """Explain the alternative that the value was meant for, going by its type and any field with a fixed value."""
    by_alternative = defaultdict(list)
    for child in error.context:
        by_alternative[child.relative_schema_path[0] if child.relative_schema_path else None].append(child)
    near = [errors for errors in by_alternative.values() if not any(map(_is_wrong_type, errors))]
    tagged = [errors for errors in near if not any(child.validator == "const" for child in errors)]
    fixed = [child for errors in near for child in errors if child.validator == "const"]
    path = tuple(error.absolute_path)
    if len(candidates := tagged or near) == 1:
        yield from _explain_all(candidates[0])
    elif not near:
        yield path, _must_be_type([name for child in error.context if _is_wrong_type(child) for name in _types(child)])
    elif not tagged and all(child.path == fixed[0].path for child in fixed):
        yield tuple(fixed[0].absolute_path), _must_be_among([child.validator_value for child in fixed])
    else:
        yield path, "Doesn't match any of the forms that the agent's schema allows."


def _describe(error: ValidationError) -> str:
    keyword = str(error.validator)
    expected: Any = error.validator_value
    schema = error.schema if isinstance(error.schema, dict) else {}
    known = formats.format_of(schema)
    if keyword in ("minimum", "maximum") and schema.get(f"exclusive{keyword.title()}") is True:  # Draft 4.
        keyword = f"exclusive{keyword.title()}"
    match keyword:
        # zod sends a long pattern with each format. Both give this message, which is shown once.
        case "format" | "pattern" if known and not known.accepts(error.instance):
            return f"Must be {known.hint}."
        case "pattern" if known:
            return f"The agent accepts only some forms of this. Its pattern is {expected}"
        case "pattern":
            return f"Must match the pattern {expected}"
        case "type":
            return _must_be_type(_types(error))
        case "enum":
            return _must_be_among(expected)
        case "const":
            return _must_be_among([expected])
        case "items" | "additionalItems" | "unevaluatedItems":
            return "Has more items than the agent's schema allows."
        case "oneOf":
            return "Matches several of the forms that the agent's schema allows, and must match only one."
        case _ if keyword in _LIMITS:
            return _LIMITS[keyword].format(limit=expected, s="" if expected == 1 else "s")
    return "The agent's schema doesn't allow this value."


def _missing_keys(error: ValidationError) -> list[str]:
    expected: Any = error.validator_value
    given: Any = error.instance
    if error.validator in ("dependentRequired", "dependencies"):
        expected = [key for name, keys in expected.items() if name in given and isinstance(keys, list) for key in keys]
    elif error.validator != "required" or not isinstance(expected, list):
        return []
    return [key for key in expected if key not in given]


def _extra_keys(error: ValidationError) -> list[str]:
    schema: Any = error.schema
    given: Any = error.instance
    unnamed = (key for key in given if key not in schema.get("properties", {}))
    return [key for key in unnamed if not any(re.search(each, key) for each in schema.get("patternProperties", {}))]


def _is_wrong_type(error: ValidationError) -> bool:
    return error.validator == "type" and not error.path


def _types(error: ValidationError) -> list[Any]:
    return error.validator_value if isinstance(error.validator_value, list) else [error.validator_value]


def _must_be_type(names: list[Any]) -> str:
    return f"Must be {_either(_TYPES.get(str(name), 'another type') for name in names)}."


def _must_be_among(values: list[Any]) -> str:
    shown = [json.dumps(value, ensure_ascii=False) for value in values[:_MAX_LISTED]]
    if len(values) > _MAX_LISTED:
        shown.append(f"one of {len(values) - _MAX_LISTED} more")
    return f"Must be {_either(shown)}." if shown else "The agent's schema allows no value here."


def _either(words: Iterable[str]) -> str:
    *first, last = dict.fromkeys(words)
    return f"{', '.join(first)} or {last}" if first else last
