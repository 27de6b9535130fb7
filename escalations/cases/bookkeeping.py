from typing import Any

from escalations.lib.json.codec import canonical


def without_bookkeeping(brief: dict[str, Any]) -> dict[str, Any]:
    """Drop the keys that triage changes on every retry."""
    brief = {key: value for key, value in brief.items() if key != "retry_count"}
    context = brief.get("context")
    if isinstance(context, dict):
        context = {key: value for key, value in context.items() if key != "_previous_failure"}
        context = context["_original"] if context.keys() == {"_original"} else context
    return brief | {"context": context or {}}


def is_same_brief(first: dict[str, Any], second: dict[str, Any]) -> bool:
    return canonical(without_bookkeeping(first)) == canonical(without_bookkeeping(second))
