"""Formats an agent's data as short, masked text."""

import json
from typing import Any

from escalations.lib.redaction import redact, redact_text
from escalations.lib.text import one_line

MAX_ITEMS = 3


def quote(value: Any, length: int) -> str:
    """Format any JSON value as one line. Masks before clipping, because half a secret isn't recognised."""
    if not isinstance(value, list):
        return one_line(_mask(value), length)
    more = f" (and {len(value) - MAX_ITEMS:,} more)" if len(value) > MAX_ITEMS else ""
    return one_line("; ".join(_mask(item) for item in value[:MAX_ITEMS]), length - len(more)) + more


def sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?", "…")) else f"{text}."


def _mask(value: Any) -> str:
    if value is None:
        return ""
    return redact_text(value) if isinstance(value, str) else json.dumps(redact(value), ensure_ascii=False)
