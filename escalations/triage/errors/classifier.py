"""Decides an error's cause. In a chain the root cause decides, and in a message the specific beats the general."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from escalations.triage.errors.chains import SOURCE_MARK
from escalations.triage.errors.evidence import evidence_in, spelled_out
from escalations.triage.errors.matching import Clause, Finding, PhraseTable
from escalations.triage.errors.statuses import by_entry, guessed_findings, numbered_findings
from escalations.triage.errors.tables import codes, hints, patterns, phrases, topics
from escalations.triage.errors.tables.causes import CATCH_ALLS, YIELDS_ONLY_TO


def _key(code: str) -> str:
    return code.lower().replace("_", "").replace("exception", "error")


def _by_key(table: Mapping[str, str]) -> dict[str, str]:
    return {_key(code) + ending: cause for code, cause in by_entry(table).items() for ending in ("", "error")}


_SPECIFIC, _GENERAL, _VAGUE = map(_by_key, (codes.SPECIFIC, codes.GENERAL, codes.VAGUE))
_WORDING, _HINTS = PhraseTable(phrases.WORDING), PhraseTable(hints.HINTS)
_RESETS, _NO_RESET = PhraseTable(hints.RESETS), PhraseTable(hints.NO_RESET)
_TOPICS = [
    (topic.looks_like, PhraseTable([(topic.cause, *topic.when)]), PhraseTable([("", *topic.unless)]))
    for topic in topics.TOPICS
]
_SHAPES, _LAST_RESORTS = (
    [(cause, clue, re.compile(pattern, re.MULTILINE)) for cause, clue, pattern in table]
    for table in (patterns.SHAPES, patterns.LAST_RESORTS)
)


class _Link:
    """One message of a chain, and what it says at each level of certainty."""

    def __init__(self, message: str) -> None:
        self.message = message
        self._codes, self._names, self.clauses = evidence_in(message)
        self._advice = [clause for clause in self.clauses if clause.is_advice]
        self._statements = [clause for clause in self.clauses if not clause.is_advice]
        self.general = sorted([*numbered_findings(message), *_listed(self._codes, _GENERAL)], key=_vagueness)

    @cached_property
    def _spelled(self) -> list[Clause]:
        return spelled_out([code for code in self._codes if _key(code) not in _GENERAL and _key(code) not in _VAGUE])

    def specific(self) -> Iterator[Finding]:
        yield from _listed(self._codes + self._names, _SPECIFIC)
        yield from _over_whole_limit(self.message)
        yield from _shaped(self.message, _SHAPES)
        yield from _WORDING.find(self._statements)
        yield from _WORDING.find(self._spelled)

    def hinted(self) -> Iterator[Finding]:
        guess = next(guessed_findings(self.message.partition(SOURCE_MARK)[0]), None)
        if guess:
            yield from self.topical(guess.cause)
        yield from _HINTS.find(self._statements + self._spelled)
        yield from _listed(self._codes, _VAGUE)
        yield from _HINTS.find(self._advice + spelled_out(self._names))
        if guess:
            yield guess

    def topical(self, looks_like: str) -> Iterator[Finding]:
        for causes, when, unless in _TOPICS:
            if (
                looks_like in causes
                and (found := next(when.find(self._statements), None))
                and not any(unless.find(self.clauses))
            ):
                yield found


def _listed(tokens: Sequence[str], table: Mapping[str, str]) -> Iterator[Finding]:
    return (Finding(cause, token) for token in tokens if (cause := table.get(_key(token))))


def _shaped(message: str, table: Sequence[tuple[str, str, re.Pattern[str]]]) -> Iterator[Finding]:
    for cause, clue, pattern in table:
        if clue in message and (found := pattern.search(message)):
            yield Finding(cause, found[0])


def _vagueness(finding: Finding) -> int:
    return CATCH_ALLS.index(finding.cause) if finding.cause in CATCH_ALLS else -1


def cause_of(chain: Sequence[str], *, states_wait: bool) -> tuple[Finding, int]:
    """The cause, which is empty if the chain doesn't say, and the place of the message that gave it away."""
    links = [_Link(message) for message in chain]
    fallback = Finding("temporary", "a stated wait") if states_wait else Finding("", ""), 0
    for depth, link in enumerate(links):
        wrappers = links[depth + 1 :]
        finding, teller = next(_findings(link, wrappers), (None, link))
        if finding and _is_incidental(finding, wrappers):
            fallback = finding, depth
        elif finding:
            return _with_reset(finding, teller, states_wait), links.index(teller)
    last_resorts = ((found, depth) for depth, message in enumerate(chain) for found in _shaped(message, _LAST_RESORTS))
    return fallback if fallback[0].cause else next(last_resorts, fallback)


def _findings(link: _Link, wrappers: Sequence[_Link]) -> Iterator[tuple[Finding, _Link]]:
    """Everything that a link says, the most telling first."""
    general = link.general[0] if link.general else None
    allowed = YIELDS_ONLY_TO.get(general.cause) if general else None
    # An SDK's error repeats the status of the HTTP error under it, and adds the body that explains it.
    retellings = [other for other in wrappers if general and any(said.cause == general.cause for said in other.general)]
    for teller in (link, *retellings):
        yield from ((found, teller) for found in teller.specific() if allowed is None or found.cause in allowed)
    if general:
        yield from ((found, teller) for teller in (link, *retellings) for found in teller.topical(general.cause))
        yield general, link
    yield from ((found, link) for found in link.hinted())


def _is_incidental(finding: Finding, wrappers: Sequence[_Link]) -> bool:
    """Whether this is a slip made while handling the real fault, such as reading an error page as JSON."""
    if finding.cause == "bad_syntax":
        return any(said.matched.startswith("status") for wrapper in wrappers for said in wrapper.general)
    return finding.cause == "bad_code" and bool(wrappers)


def _over_whole_limit(message: str) -> Iterator[Finding]:
    lowered = message.lower()
    if ("token" in lowered or "quota" in lowered) and (limit := patterns.LIMIT.search(lowered)):
        most = _count(limit[1] or limit[2])
        requested = patterns.REQUESTED.search(lowered)
        if most == 0 and ("quota" in lowered or requested):
            yield Finding("no_quota", limit[0].rstrip(","))
        elif requested and _count(requested[1]) > most and "token" in lowered:
            yield Finding("over_whole_limit", f"{limit[0].rstrip(',')}, {requested[0].rstrip(',')}")


def _count(written: str) -> int:
    return int(written.replace(",", "").replace("k", "000"))


def _with_reset(finding: Finding, link: _Link, states_wait: bool) -> Finding:
    """A refusal that says when it ends is a wait, not a wall."""
    if finding.matched in ("status 400", "status 403", "status 409") and states_wait:
        return Finding("rate_limited", f"{finding.matched} with a stated wait")
    if finding.cause != "credit_spent" or any(_NO_RESET.find(link.clauses)):
        return finding
    # Google words its ordinary rate limits as OpenAI words spent credit.
    if finding.matched.endswith("current quota") and patterns.GOOGLE_QUOTA.search(link.message):
        return Finding("rate_limited", finding.matched)
    if states_wait or patterns.RESET_TIME.search(link.message) or any(_RESETS.find(link.clauses)):
        return Finding("allowance_resets", f"{finding.matched}, with a reset time")
    return finding
