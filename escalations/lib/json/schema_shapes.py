"""Reads what kind of value a schema asks for, through the wrappers that pydantic and zod generate.

This only chooses a form's controls. Results are always validated against the schema itself.
"""

from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from escalations.lib.json.diff import ABSENT

MAX_OPTIONS = 200
_MAX_REFERENCES = 5


@dataclass(frozen=True, slots=True)
class Shape:
    keywords: dict[str, Any]
    types: set[str]  # Without null. Empty if unknown.
    options: list[Any] | None  # Without null. None unless the schema lists every value.
    nullable: bool

    @property
    def default(self) -> Any:
        return self.keywords.get("default", ABSENT)


def shape_of(schema: Any, root: Any) -> Shape:
    keywords = _follow(schema, root)
    alternatives = _alternatives(keywords, root)
    not_null = [each for each in alternatives if _types(each) != {"null"} and _options(each) != [None]]
    if len(not_null) == 1:
        keywords = not_null[0] | keywords
    listed = [_options(each) for each in not_null]
    options = [value for values in listed for value in values or [] if value is not None]
    types = [_types(each) for each in not_null]
    return Shape(
        keywords=keywords,
        types=set().union(*types) - {"null"} if all(types) else set(),
        options=options if all(listed) and 0 < len(options) <= MAX_OPTIONS else None,
        nullable=any(map(_allows_null, alternatives)),
    )


def _alternatives(schema: dict[str, Any], root: Any) -> list[dict[str, Any]]:
    """Flatten nested unions. A schema that is no union, or too large a one, is its own only alternative."""
    found = []
    pending = [schema]
    for each in pending:
        members = each.get("anyOf") or each.get("oneOf")
        if not isinstance(members, list) or "properties" in each:
            found.append(each)
        elif len(pending) + len(members) > MAX_OPTIONS:
            return [schema]
        else:
            shared = {key: each[key] for key in ("type", "enum") if key in each}
            # zod writes "undefined" as {"not": {}}.
            pending += [shared | _follow(member, root) for member in members if member != {"not": {}}]
    return found


def _follow(schema: Any, root: Any) -> dict[str, Any]:
    """Merge in what `$ref` or a lone `allOf` points to, apart from its title, which is the name of a class."""
    merged = dict(schema) if isinstance(schema, dict) else {}
    for _ in range(_MAX_REFERENCES):
        if "$ref" in merged:
            target = _look_up(str(merged.pop("$ref")), root)
        elif isinstance(merged.get("allOf"), list) and len(merged["allOf"]) == 1:
            target = merged.pop("allOf")[0]
        else:
            break
        if isinstance(target, dict):
            merged = target | {"title": None} | merged
    return merged


def _look_up(reference: str, root: Any) -> Any:
    start, *steps = unquote(reference).split("/")
    target = root if start == "#" else None
    for step in steps:
        if isinstance(target, list):
            target = {str(index): item for index, item in enumerate(target[:MAX_OPTIONS])}
        target = target.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(target, dict) else None
    return target


def _types(schema: dict[str, Any]) -> set[str]:
    kind = schema.get("type", [])
    return set(map(str, kind if isinstance(kind, list) else [kind]))


def _options(schema: dict[str, Any]) -> list[Any] | None:
    if "const" in schema:
        return [schema["const"]]
    return schema["enum"] if isinstance(schema.get("enum"), list) else None


def _allows_null(schema: dict[str, Any]) -> bool:
    options = _options(schema)
    if options is None:
        return "null" in _types(schema)
    return None in options and ("type" not in schema or "null" in _types(schema))
