"""Parse `trace_id`."""

import re

from escalations.lib.json.fields import Fields

_TRACEPARENT = re.compile(r"[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}(?:-.*)?")
_TRACE_ID = re.compile(r"[0-9a-f]{32}")


def parse_trace_id(fields: Fields) -> str | None:
    """Return 32 lower-case hex digits. They may come with dashes or `0x`, or inside a W3C `traceparent`."""
    value = fields.get("trace_id")
    if value is None or value == "":
        return None
    text = value.strip().lower() if isinstance(value, str) else ""
    parent = _TRACEPARENT.fullmatch(text)
    digits = parent[1] if parent else text.removeprefix("0x").replace("-", "")
    if not _TRACE_ID.fullmatch(digits):
        fields.ignore("trace_id", "must be a string of 32 hex digits, or a `traceparent`")
    elif not digits.strip("0"):
        fields.ignore("trace_id", "is all zeros, which means that no trace was active")
    else:
        return digits
    return None
