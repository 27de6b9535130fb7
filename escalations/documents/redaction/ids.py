import hashlib
import re

from .text import MASK, redact_text

_DIGEST = re.compile(r"~[0-9a-f]{16}\Z")
_JOINED_NAMES = re.compile(r"[\w./:-]+")
_MOST_SHOWN = 180


def redact_id(name: str) -> str:
    """Ids that differ only in a secret stay apart, and the masked id stands for the same thing as the whole."""
    # In an id such as `reset-password:user42` the colon joins names; it doesn't give a password.
    parts = name.split(":") if _JOINED_NAMES.fullmatch(name) else [name]
    masked = ":".join(map(redact_text, parts))
    if masked == name or (MASK in name and _DIGEST.search(name)):
        return name
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()
    return f"{masked[:_MOST_SHOWN]}~{digest[:16]}"
