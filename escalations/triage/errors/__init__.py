"""What an error says: its class, root cause, stated wait and fingerprint."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from escalations.triage.errors.chains import chain_of, clean, gist, shorten
from escalations.triage.errors.classifier import cause_of
from escalations.triage.errors.fingerprints import fingerprint_of
from escalations.triage.errors.headlines import headline_of
from escalations.triage.errors.matching import Finding
from escalations.triage.errors.tables.causes import ADVICE_FOR, CLASS_OF, OWN_LINE_ADVICE
from escalations.triage.errors.tables.patterns import SHUTDOWN
from escalations.triage.errors.waits import stated_wait
from escalations.triage.types import Diagnosis, ErrorClass

__all__ = ["diagnose"]

# How many characters are read at each end of a field.
_FIELD_ENDS = {"type": 100, "code": 100, "status_code": 10, "message": 20_000, "traceback": 20_000}


def diagnose(error: Mapping[str, Any], own_lines: Sequence[tuple[str, ErrorClass]] = ()) -> Diagnosis:
    """Reads a redacted error. The first of a queue's `own_lines` whose text it contains sets the class."""
    fields = {
        name: clean(shorten(str(error[name]), each_end)).strip("\n")
        for name, each_end in _FIELD_ENDS.items()
        if error.get(name) not in (None, "")
    }
    diagnosis = _by_tables(_chain(fields), error.get("retry_after_seconds"))
    if not own_lines:
        return diagnosis
    text = "\n".join([*fields.values(), f"{fields.get('type', '')}: {fields.get('message', '')[:1000]}"]).casefold()
    for words, error_class in own_lines:
        if words.strip() and clean(words).casefold() in text:
            if error_class == diagnosis.error_class:
                return replace(diagnosis, matched=words)
            advice = OWN_LINE_ADVICE[error_class]
            return replace(diagnosis, error_class=error_class, cause="own_line", advice=advice, matched=words)
    return diagnosis


def _chain(fields: Mapping[str, str]) -> list[str]:
    """The messages, root cause first. The type, code and status belong to the outermost."""
    message = fields.get("message", "")
    chain = chain_of(fields["traceback"]) if "traceback" in fields else []
    chain += [link for link in chain_of(message) if not any(link in known for known in chain)]
    chain = chain or [message.strip()]
    kind = fields.get("type", "").strip()
    if kind and not any(kind.rpartition(".")[2] in link for link in chain):
        chain[-1] = f"{kind}: {chain[-1]}" if chain[-1] else kind
    labels = [f'code: "{fields["code"]}"'] if "code" in fields else []
    labels += [f"status {fields['status_code']}"] if "status_code" in fields else []
    chain[-1] = "\n".join([chain[-1], *labels]).strip()
    return chain


def _by_tables(chain: list[str], retry_after: object) -> Diagnosis:
    messages = [shorten(link, 3000) for link in chain]
    text = "\n".join(messages)
    wait = _given_wait(retry_after)
    wait = stated_wait(text) if wait is None else wait
    shutdown = next(filter(text.lower().__contains__, SHUTDOWN), None)
    if shutdown:
        finding, depth = Finding("shutdown", shutdown), [shutdown in said.lower() for said in messages].index(True)
    else:
        finding, depth = cause_of([gist(link) for link in chain], states_wait=bool(wait))
    return Diagnosis(
        error_class=CLASS_OF.get(finding.cause, "ambiguous"),
        fingerprint=fingerprint_of(chain),
        headline=headline_of(chain[depth]) or "An error with no message",
        cause=finding.cause,
        advice=ADVICE_FOR.get(finding.cause, ""),
        matched=finding.matched[:200],
        wait_seconds=wait,
        shutting_down=bool(shutdown),
    )


def _given_wait(seconds: object) -> float | None:
    if isinstance(seconds, int | float) and not isinstance(seconds, bool) and 0 <= seconds <= sys.float_info.max:
        return float(seconds)
    return None
