"""Find the command substitutions in text: `$(…)` and backticks.

The text's shell and quoting are unknown, so a quoted or escaped substitution counts too. Where a span's end is in
doubt, it runs to the end of the text.
"""

import re
from collections.abc import Iterable, Iterator

Span = tuple[int, int]

_DOLLAR_PAREN = r"\$(?:\\\n)*+\("  # A line continuation may split it.
_OPENING = re.compile(_DOLLAR_PAREN)
# Parts that neither close the substitution nor hide the start of another.
_NEUTRAL = r"\\[^$`]|\$\{\w++\}|`[^`\\()'\"]*+`"
_IN_COMMAND = re.compile(
    rf"(?P<neutral>{_NEUTRAL}|'(?:[^'$]|\$(?![(\\]))*+')|(?P<open>{_DOLLAR_PAREN}|[(\"])|(?P<close>\))"
    r"|[\\`']|(?<![\w/])#|\$['{\[]|<<|\bcase\b"
)
_IN_QUOTES = re.compile(rf"(?P<neutral>{_NEUTRAL})|(?P<open>{_DOLLAR_PAREN})|(?P<close>\")|[\\`]|\$[{{\[]")
_BACKTICKS = re.compile(r"`[^`]*+`?")
_QUOTING = re.compile(r"[\\'\"#\n]")


def substitutions(text: str, parts: Iterable[Span]) -> Iterator[list[Span]]:
    """For each part of the text, yield the spans that open in it, merged and cut off at the part's end."""
    pairs = _backtick_pairs(text)
    for start, end in parts:
        yield _merge([*_dollar_spans(text, start, end), *_backtick_spans(text, start, end, pairs)])


def count_openings(text: str) -> int:
    return text.count("`") + len(_OPENING.findall(text))


def _dollar_spans(text: str, start: int, end: int) -> Iterator[Span]:
    while opening := _OPENING.search(text, start, end):
        start = _closing(text, opening.end(), end)
        yield opening.start(), start


def _closing(text: str, position: int, end: int) -> int:
    """Return the position after the matching parenthesis. Comments, here-documents and the like give `end`."""
    contexts = [_IN_COMMAND]
    while contexts:
        token = contexts[-1].search(text, position, end)
        if token is None or token.lastgroup is None:
            return end
        if token.lastgroup == "open":
            contexts.append(_IN_QUOTES if token[0] == '"' else _IN_COMMAND)
        elif token.lastgroup == "close":
            contexts.pop()
        position = token.end()
    return position


def _backtick_pairs(text: str) -> dict[int, int]:
    """Map the start of each pair of backticks to its end. Empty if quoting could make them pair differently."""
    pairs = list(_BACKTICKS.finditer(text))
    if "\\`" in text or (len(pairs) > 1 and any(_QUOTING.search(pair[0]) for pair in pairs)):
        return {}
    return dict(pair.span() for pair in pairs)


def _backtick_spans(text: str, start: int, end: int, pairs: dict[int, int]) -> Iterator[Span]:
    while (first := text.find("`", start, end)) >= 0:
        start = min(pairs.get(first, end), end)
        yield first, start


def _merge(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
