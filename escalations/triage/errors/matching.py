"""Finds the tables' phrases in clauses, in time that is linear in the words."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

from escalations.triage.errors.tables.vocabulary import ADVICE_OPENERS, CONDITIONS, FILLERS

_GAP = 3
_LONGEST_CLAUSE = 60
_FILLERS = frozenset(FILLERS.split())
_ADVICE_OPENERS = frozenset(ADVICE_OPENERS.split())
_CONDITIONS = frozenset(CONDITIONS.split())
_CLAUSE_END = re.compile(r"[.,;!?](?!\w)|\n")
_WORD = re.compile(r"\w+")

Words = tuple[str, ...]
Choices = dict[str, list[Words]]
"""The runs of words that may stand at one place in a phrase, by their first word."""
Steps = list[tuple[int, Choices]]
"""Places in order, each with the number of words that may come before it."""


class Finding(NamedTuple):
    cause: str
    matched: str


class Clause(NamedTuple):
    written: list[str]
    words: Words
    present: frozenset[str]

    @property
    def is_advice(self) -> bool:
        if self.words[0] == "add" and not _CONDITIONS.isdisjoint(self.present):
            return False
        # "Verify failed" opens as advice does.
        return self.words[0] in _ADVICE_OPENERS and not {"timed", "failed", "error"}.intersection(self.words[1:5])

    def quote(self, start: int, end: int) -> str:
        places = [place for place, word in enumerate(self.written) if word not in _FILLERS]
        return " ".join(self.written[places[start] : places[end - 1] + 1])


def clauses_of(text: str) -> list[Clause]:
    text = text.lower().replace("_", " ").replace("can't", "cannot").replace("won't", "will not").replace("n't", " not")
    text = text.replace(" has to ", " must ").replace(" have to ", " must ").replace(" needs to ", " must ")
    clauses = []
    parts = _CLAUSE_END.split(text.replace("cannot", "can not"))
    # Logs repeat themselves with other numbers, and once is enough.
    for part in {part.encode().translate(None, b"123456789").strip(): part for part in parts}.values():
        all_written = _WORD.findall(part)
        for start in range(0, len(all_written), _LONGEST_CLAUSE):
            written = all_written[start : start + _LONGEST_CLAUSE]
            if words := _stems(written):
                clauses.append(Clause(written, words, frozenset(words)))
    return clauses


def _stems(written: Iterable[str]) -> Words:
    return tuple([word.removesuffix("s") for word in written if word not in _FILLERS])


class _Phrase:
    def __init__(self, cause: str, text: str) -> None:
        self.cause = cause
        self.parts = [_steps(part) for part in text.split(" & ")]
        # A clause can't fit without a word from each of these sets. Long words are the rare ones.
        self.clues = sorted(
            (
                frozenset(max(choice, key=len) for choice in chain.from_iterable(choices.values()))
                for _, choices in chain.from_iterable(self.parts)
            ),
            key=lambda words: -min(map(len, words)),
        )

    def find(self, clause: Clause) -> Finding | None:
        spans = []
        for steps in self.parts:
            if not (span := _span(steps, clause.words)):
                return None
            spans.append(span)
        return Finding(self.cause, clause.quote(min(spans)[0], max(end for _, end in spans)))


def _steps(part: str) -> Steps:
    return [
        (0 if index else _GAP, _choices(place))
        for run in part.split(" … ")
        for index, place in enumerate(run.split())
        if place not in _FILLERS
    ]


@cache
def _choices(place: str) -> Choices:
    choices: Choices = {}
    for choice in place.split("|"):
        words = _stems(choice.split("-"))
        choices.setdefault(words[0], []).append(words)
    return choices


def _span(steps: Steps, words: Words) -> tuple[int, int] | None:
    openers = steps[0][1]
    for start, word in enumerate(words):
        if word in openers and (end := _end(steps, words, start, gap=0)):
            return start, end
    return None


def _end(steps: Steps, words: Words, start: int, gap: int) -> int | None:
    """Where the steps end, if they fit from `start` or up to `gap` words after it."""
    (_, choices), *rest = steps
    for at, word in enumerate(words[start : start + gap + 1], start):
        for choice in choices.get(word, ()):
            after = at + len(choice)
            if words[at:after] == choice and (end := _end(rest, words, after, rest[0][0]) if rest else after):
                return end
    return None


class PhraseTable:
    """Rows of a cause and its phrases, indexed by word so that a clause meets only the few that could fit."""

    def __init__(self, rows: Iterable[Sequence[str]]) -> None:
        self._phrases = [_Phrase(cause, text) for cause, *texts in rows for text in texts]
        self._ranks: dict[str, list[int]] = defaultdict(list)
        for rank, phrase in enumerate(self._phrases):
            for word in phrase.clues[0]:
                self._ranks[word].append(rank)
        self._indexed = frozenset(self._ranks)

    def find(self, clauses: Sequence[Clause]) -> Iterator[Finding]:
        """The phrases that fit, in the table's order."""
        candidates = {
            (rank, index)
            for index, clause in enumerate(clauses)
            for word in self._indexed & clause.present
            for rank in self._ranks[word]
            if not any(map(clause.present.isdisjoint, self._phrases[rank].clues))
        }
        for rank, index in sorted(candidates):
            if found := self._phrases[rank].find(clauses[index]):
                yield found
