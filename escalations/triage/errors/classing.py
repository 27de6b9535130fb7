"""Decides an error's cause. The specific beats the general, and among equals the root cause decides."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from escalations.triage.errors.evidence import evidence_in, is_code_like, spelled_out
from escalations.triage.errors.phrases import Finding, PhraseTable
from escalations.triage.errors.statuses import by_entry, numbered_findings
from escalations.triage.errors.tables import codes, hints, shapes, wording
from escalations.triage.errors.tables.causes import CATCH_ALLS, YIELDS_ONLY_TO


def _key(code: str) -> str:
    return code.lower().replace("_", "").replace("exception", "error")


def _by_key(table: Mapping[str, str]) -> dict[str, str]:
    return {_key(code) + ending: cause for code, cause in by_entry(table).items() for ending in ("", "error")}


_SPECIFIC, _GENERAL, _VAGUE = map(_by_key, (codes.SPECIFIC, codes.GENERAL, codes.VAGUE))
_WORDING, _HINTS, _RESETS, _NO_RESET = map(PhraseTable, (wording.WORDING, hints.HINTS, hints.RESETS, hints.NO_RESET))
_SHAPES = [(cause, clue, re.compile(pattern, re.MULTILINE)) for cause, clue, pattern in shapes.SHAPES]
_LIMIT = re.compile(r"\blimit(?: of| is|:|=)? ?(\d[\d,]{0,14})")
_REQUESTED = re.compile(r"\b(?:requested|needs|requires|asks for|asked for)[:=]? ?~?(\d[\d,]{0,14})")


class _Link:
    """One message of a chain, and what it says at each level of certainty."""

    def __init__(self, message: str) -> None:
        self.message = message
        tokens, self.clauses = evidence_in(message)
        self._codes = {_key(token): token for token in tokens}
        self._unlisted = [token for key, token in self._codes.items() if key not in _GENERAL and key not in _VAGUE]

    def specific(self) -> Iterator[Finding]:
        yield from self._listed(_SPECIFIC)
        yield from _over_whole_limit(self.message)
        for cause, clue, pattern in _SHAPES:
            if clue in self.message and (found := pattern.search(self.message)):
                yield Finding(cause, found[0])
        yield from _WORDING.find([clause for clause in self.clauses if not clause.is_advice])
        yield from _WORDING.find(spelled_out([token for token in self._unlisted if is_code_like(token)]))

    @cached_property
    def general(self) -> list[Finding]:
        return [*numbered_findings(self.message), *self._listed(_GENERAL)]

    def hinted(self) -> Iterator[Finding]:
        yield from _HINTS.find([clause for clause in self.clauses if not clause.is_advice])
        yield from _HINTS.find(spelled_out([token for token in self._unlisted if is_code_like(token)]))

    def vague(self) -> Iterator[Finding]:
        yield from self._listed(_VAGUE)
        yield from _HINTS.find([clause for clause in self.clauses if clause.is_advice] + spelled_out(self._unlisted))

    def _listed(self, table: Mapping[str, str]) -> Iterator[Finding]:
        return (Finding(table[key], token) for key, token in self._codes.items() if key in table)


def cause_of(chain: Sequence[str], *, states_wait: bool) -> tuple[Finding, str] | None:
    """The cause, and the message that gave it away."""
    links = [_Link(message) for message in chain]
    for finding, link in _findings(links):
        return _with_reset(finding, link, states_wait), link.message
    return (Finding("temporary", "a stated wait"), chain[0]) if states_wait and chain else None


def _findings(links: Sequence[_Link]) -> Iterator[tuple[Finding, _Link]]:
    """Everything that the chain says, the most telling first."""
    general = [(finding, link) for link in links for finding in link.general]
    general.sort(key=lambda pair: CATCH_ALLS.index(pair[0].cause) if pair[0].cause in CATCH_ALLS else -1)
    allowed = YIELDS_ONLY_TO.get(general[0][0].cause) if general else None
    for link in links:
        yield from ((found, link) for found in link.specific() if allowed is None or found.cause in allowed)
    yield from general
    yield from ((found, link) for link in links for found in link.hinted())
    yield from ((found, link) for link in links for found in link.vague())


def _over_whole_limit(message: str) -> Iterator[Finding]:
    lowered = message.lower()
    if "limit" in lowered and (limit := _LIMIT.search(lowered)):
        most = int(limit[1].replace(",", ""))
        requested = _REQUESTED.search(lowered)
        if most == 0 and ("quota" in lowered or requested):
            yield Finding("no_quota", limit[0].rstrip(","))
        elif requested and int(requested[1].replace(",", "")) > most and "token" in lowered:
            yield Finding("over_whole_limit", f"{limit[0].rstrip(',')}, {requested[0].rstrip(',')}")


def _with_reset(finding: Finding, link: _Link, states_wait: bool) -> Finding:
    """A refusal that says when it ends is a wait, not a wall."""
    if finding.matched == "status 403" and states_wait:
        return Finding("rate_limited", "status 403 with a stated wait")
    if finding.cause != "credit_spent" or any(_NO_RESET.find(link.clauses)):
        return finding
    # Google words its ordinary rate limits as OpenAI words spent credit.
    if finding.matched.endswith("current quota") and shapes.GOOGLE_QUOTA.search(link.message):
        return Finding("rate_limited", finding.matched)
    if states_wait or any(_RESETS.find(link.clauses)):
        return Finding("allowance_resets", f"{finding.matched}, with a reset time")
    return finding
