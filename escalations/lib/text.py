"""Plain text that any database column, page or header can hold."""

import re

from escalations.lib.pictures import label_pictures

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def printable(text: str) -> str:
    """Remove line breaks and control characters, which would allow header injection."""
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())


def storable(text: str) -> str:
    """Replace NUL, which PostgreSQL rejects, and lone surrogates, which UTF-8 can't encode."""
    return _UNSTORABLE.sub("\ufffd", text)


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def one_line(text: str, length: int) -> str:
    return clip(" ".join(label_pictures(text[: length * 20]).split()), length)
