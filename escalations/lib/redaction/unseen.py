"""Find what a reader would see as one word, but that unseen characters split or run into."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from itertools import accumulate

Span = tuple[int, int]

_ESCAPE = r"\x1b\[[0-?]{0,40}[@-~]|\x1b\(B"
ESCAPES = re.compile(rf"((?:{_ESCAPE})++)")
ESCAPES_AND_NULS = re.compile(rf"((?:{_ESCAPE}|\x00)++)")


def find_without(unseen: re.Pattern[str], text: str, find: Callable[[str], Iterable[Span]]) -> list[Span]:
    """Call `find` on the text without its `unseen` parts, and return the spans as positions in the whole text."""
    parts = unseen.split(text)
    ends = list(accumulate(map(len, parts[::2])))
    skipped = [0, *accumulate(map(len, parts[1::2]))]
    return [
        (start + skipped[bisect_right(ends, start)], end + skipped[bisect_right(ends, end - 1)])
        for start, end in find("".join(parts[::2]))
    ]
