"""Formats an agent's data as short, masked text."""

import json
import re
from typing import Any

from escalations.lib.pictures import label_pictures
from escalations.lib.redaction import redact, redact_text
from escalations.lib.redaction.values import rewrite
from escalations.lib.text import clip, one_line

MAX_ITEMS = 3
_SPACES = re.compile(r"[ \t\n]+")


def quote(value: Any, length: int) -> str:
    """Format any JSON value as one line. Masks before clipping, because half a secret isn't recognised."""
    if not isinstance(value, list):
        return one_line(_mask(value), length)
    more = f" (and {len(value) - MAX_ITEMS:,} more)" if len(value) > MAX_ITEMS else ""
    return one_line("; ".join(_mask(item) for item in value[:MAX_ITEMS]), length - len(more)) + more


def quote_masked(value: Any, length: int) -> str:
    """Format a value that is already masked. Unusual spaces are kept, so that pages can mark them."""
    items = value if isinstance(value, list) else [value]
    more = f" (and {len(items) - MAX_ITEMS:,} more)" if len(items) > MAX_ITEMS else ""
    texts = (label_pictures(item) if isinstance(item, str) else _dump(item) for item in items[:MAX_ITEMS])
    return clip(_SPACES.sub(" ", "; ".join(texts)).strip(" "), length - len(more)) + more


def sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?", "…")) else f"{text}."


def _mask(value: Any) -> str:
    if value is None:
        return ""
    return label_pictures(redact_text(value)) if isinstance(value, str) else _dump(redact(value))


def _dump(value: Any) -> str:
    """Label pictures first: JSON escapes the line breaks of wrapped base64."""
    return json.dumps(rewrite(value, label_pictures), ensure_ascii=False)
