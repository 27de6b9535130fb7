"""Diagnoses an error: its class, root cause, stated wait and fingerprint."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from escalations.lib.pictures import label_pictures
from escalations.triage.errors.chains import clean, shorten, split_chain, split_output
from escalations.triage.errors.classifier import find_cause
from escalations.triage.errors.excerpts import condense, excerpt
from escalations.triage.errors.fingerprints import fingerprint
from escalations.triage.errors.headlines import chain_headline
from escalations.triage.errors.matching import Finding
from escalations.triage.errors.shutdowns import find_shutdown, is_only_shutdown, without_shutdown
from escalations.triage.errors.step_limits import find_step_limit
from escalations.triage.errors.tables.causes import ADVICE, ERROR_CLASSES, ERROR_LINE_ADVICE, NOT_REFUSALS
from escalations.triage.errors.waits import parse_wait
from escalations.triage.types import REFUSED, Diagnosis, ErrorClass

# The characters kept from each end of a field.
_FIELD_ENDS = {"type": 100, "code": 100, "status_code": 10, "message": 20_000, "traceback": 20_000}


def diagnose(
    error: Mapping[str, Any],
    error_lines: Sequence[tuple[str, ErrorClass]] = (),
    *,
    operation_name: str = "",
    now: datetime | None = None,
) -> Diagnosis:
    """Diagnose a redacted error. The first of the queue's error lines that matches sets the class."""
    fields = {
        name: clean(excerpt(label_pictures(str(error[name])), each_end)).strip("\n")
        for name, each_end in _FIELD_ENDS.items()
        if error.get(name) not in (None, "")
    }
    chain = _build_chain(fields)
    shutdown = find_shutdown("\n".join(shorten(link, 3000) for link in chain))
    if shutdown and not all(is_only_shutdown(fields.get(name, "")) for name in ("message", "traceback")):
        shutdown = ""
        chain = without_shutdown(chain)
    diagnosis = _diagnose_chain(
        chain, shutdown, _find_own_step_limit(chain, fields), error.get("retry_after_seconds"), operation_name, now
    )
    if not error_lines:
        return diagnosis
    text = "\n".join([*fields.values(), f"{fields.get('type', '')}: {fields.get('message', '')[:1000]}"]).casefold()
    for words, error_class in error_lines:
        if words.strip() and clean(words).casefold() in text:
            diagnosis = replace(diagnosis, matched=words, shows_refusal=error_class in REFUSED)
            if error_class == diagnosis.error_class:
                return diagnosis
            advice = ERROR_LINE_ADVICE[error_class]
            return replace(diagnosis, error_class=error_class, cause="own_line", advice=advice)
    return diagnosis


def _build_chain(fields: Mapping[str, str]) -> list[str]:
    """List the messages, root cause first. The type, code and status belong to the outermost."""
    message = fields.get("message", "")
    chain = split_chain(fields["traceback"]) if "traceback" in fields else []
    chain += [link for link in split_chain(message) if not any(link in known for known in chain)]
    chain = chain or [message.strip()]
    kind = fields.get("type", "").strip()
    if kind and not any(kind.rpartition(".")[2] in link for link in chain):
        chain[-1] = f"{kind}: {chain[-1]}" if chain[-1] else kind
    labels = [f'code: "{fields["code"]}"'] if "code" in fields else []
    labels += [f"status {fields['status_code']}"] if "status_code" in fields else []
    chain[-1] = "\n".join([chain[-1], *labels]).strip()
    return chain


def _find_own_step_limit(chain: list[str], fields: Mapping[str, str]) -> str:
    """Find a step limit in the error or its causes, and not in what was logged before its traceback."""
    if not find_step_limit("\n".join(shorten(link, 3000) for link in chain)):
        return ""
    outputs = [split_output(fields.get(name, "")) for name in ("message", "traceback")]
    logged = {link for own, earlier in outputs if own for link in earlier if link not in own and find_step_limit(link)}
    own_links = (link for link in chain if not any(text in link for text in logged))
    return find_step_limit("\n".join(shorten(link, 3000) for link in own_links))


def _diagnose_chain(
    chain: list[str], shutdown: str, step_limit: str, retry_after: Any, operation_name: str, now: datetime | None
) -> Diagnosis:
    messages = [shorten(link, 3000) for link in chain]
    text = "\n".join(messages)
    wait = float(retry_after) if _is_seconds(retry_after) else parse_wait(text, now)
    if shutdown:
        finding = Finding("shutdown", shutdown)
        depth = next(index for index, message in enumerate(messages) if shutdown in message.lower())
    elif step_limit:
        finding = Finding("step_limit", step_limit)
        depth = next(index for index, message in enumerate(messages) if step_limit in message.lower())
    else:
        finding, depth = find_cause([condense(link) for link in chain], has_wait=bool(wait))
    error_class = ERROR_CLASSES.get(finding.cause, "ambiguous")
    return Diagnosis(
        error_class=error_class,
        fingerprint=fingerprint(chain, operation_name),
        headline=chain_headline(chain, depth) or "An error with no message",
        cause=finding.cause,
        advice=ADVICE.get(finding.cause, ""),
        matched=finding.matched[:200],
        wait_seconds=wait,
        shutting_down=bool(shutdown),
        shows_refusal=error_class in REFUSED and not finding.is_guess and finding.cause not in NOT_REFUSALS,
    )


def _is_seconds(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= sys.float_info.max
