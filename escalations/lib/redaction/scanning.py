"""Runs a set of patterns over text."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, compress, pairwise
from operator import lt

import re2

from .patterns import Pattern
from .unseen import ESCAPES, Span, find_without

MASK = "[REDACTED]"


class Scanner:
    def __init__(
        self, patterns: Sequence[Pattern], prepare: Callable[[str], str] = str, *, skips_colours: bool = True
    ) -> None:
        """`prepare` may overwrite the parts of a text that aren't to be scanned, but must keep its length."""
        self._patterns = patterns
        self._prepare = prepare
        self._skips_colours = skips_colours
        # One pass finds the few patterns that are worth running, which masks a 2 KB report 5 times as fast.
        self._triggers = re2.Set.SearchSet()
        for pattern in patterns:
            self._triggers.Add(pattern.trigger.encode())
        self._triggers.Compile()

    def redact(self, text: str) -> str:
        return MASK.join([text[start:end] for start, end in self.gaps(text)])

    def secret_spans(self, text: str) -> list[Span]:
        """The start and end of each part that `redact` masks."""
        return [(before[1], after[0]) for before, after in pairwise(self.gaps(text))]

    def gaps(self, text: str) -> Iterator[Span]:
        """The spans around the secrets. Secrets that touch or overlap are merged."""
        edges = self._edges(text)
        # A colour code ends in a letter, which hides the start of a secret from its pattern.
        if self._skips_colours and "\x1b" in text:
            edges += chain.from_iterable(find_without(ESCAPES, text, self._spans))
        if not edges:
            return iter([(0, len(text))])
        starts = sorted(edges[::2])
        ends = sorted(edges[1::2])
        # With both sorted, the nth end comes before the next start exactly where no secret is open.
        between = compress(zip(ends, starts[1:], strict=False), map(lt, ends, starts[1:]))
        return chain([(0, starts[0])], between, [(ends[-1], len(text))])

    def _spans(self, text: str) -> Iterator[Span]:
        edges = self._edges(text)
        return zip(edges[::2], edges[1::2], strict=True)

    def _edges(self, text: str) -> list[int]:
        exact = self._prepare(text).encode("ascii", "replace")  # One byte a character, so offsets carry over.
        lower = exact.lower()
        edges: list[int] = []
        for index in self._triggers.Match(lower) or ():
            pattern = self._patterns[index]
            harmless = pattern.harmless
            for match in pattern.regex.finditer(lower if pattern.any_case else exact):
                start, end = span = match.span(match.lastindex or 0)
                if not (harmless and end - start > 1 and harmless.fullmatch(exact, start, end)):
                    edges += span
        return edges
