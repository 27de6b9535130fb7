"""What an error says: its class, root cause, stated wait and fingerprint."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from typing import Any

from escalations.triage.types import Diagnosis, ErrorClass

_WORDS: dict[ErrorClass, str] = {
    "permanent": r"40[134]|insufficient_quota|permission\w*|not ?found\w*|no module|unauthorized|authentication\w*",
    "transient": r"429|5\d\d|rate.?limit\w*|timed out|timeout\w*|connection\w*|overloaded|deadlock",
    "validation": r"400|413|422|invalid|validation\w*|syntax\w*|too long",
}


def diagnose(error: Mapping[str, Any], own_lines: Sequence[tuple[str, ErrorClass]] = ()) -> Diagnosis:
    text = " ".join(str(error[key])[-4000:] for key in ("type", "code", "status_code", "message") if error.get(key))
    lowered = text.lower()
    found = [kind for words, kind in own_lines if words.lower() in lowered]
    found += [kind for kind, words in _WORDS.items() if re.search(rf"\b(?:{words})\b", lowered)]
    masked = re.sub(r"\b(?![45]\d\d\b)\w*\d[\w.]*", "#", lowered)
    return Diagnosis(
        error_class=found[0] if found else "ambiguous",
        fingerprint=hashlib.sha256(masked.encode(errors="replace")).hexdigest()[:16],
        headline=str(error.get("message") or text).strip().rpartition("\n")[2][:300],
        wait_seconds=error.get("retry_after_seconds"),
        shutting_down="interpreter shutdown" in lowered,
    )
