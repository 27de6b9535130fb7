"""Pieces of an agent's documents, as short and safe text for a sentence."""

import json
from typing import Any

from escalations.lib.redaction import redact, redact_text
from escalations.lib.text import one_line

ITEMS_QUOTED = 3


def quote(value: Any, length: int) -> str:
    """Any JSON value as one masked line. Masking comes first, since half a secret is no longer recognised."""
    if not isinstance(value, list):
        return one_line(_masked(value), length)
    more = f" (and {len(value) - ITEMS_QUOTED:,} more)" if len(value) > ITEMS_QUOTED else ""
    return one_line("; ".join(_masked(item) for item in value[:ITEMS_QUOTED]), length - len(more)) + more


def sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?", "…")) else f"{text}."


def count(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def _masked(value: Any) -> str:
    if value is None:
        return ""
    return redact_text(value) if isinstance(value, str) else json.dumps(redact(value), ensure_ascii=False)
