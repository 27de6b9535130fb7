"""Split a traceback into blocks, so that the error and the agent's own frames stand out from library frames."""

import re
from dataclasses import dataclass
from itertools import groupby

from escalations.transcripts.excerpts import truncate
from escalations.transcripts.text import clean

_FRAME = re.compile(r'[\s|]+(?:File "|at |from \S+:\d)')
_LIBRARY = re.compile(
    r"site-packages|dist-packages|[/\\]lib[/\\]python\d|<frozen |node_modules|node:|/gems/|at (?:java|jdk|sun)\."
)
_PREAMBLE = ("Traceback (most", "During handling of", "The above exception")
_MAX_LINES = 120


@dataclass(frozen=True, slots=True)
class Block:
    kind: str  # "message", "frame", "library", "note", or "gap" for omitted text.
    text: str
    frames: int = 0


def parse_traceback(traceback: str, limit: int) -> list[Block]:
    """Keep about `limit` bytes, from both ends: Python puts the error last, and most languages put it first."""
    if len(traceback) > 20 * limit:
        traceback = f"{traceback[: 10 * limit]}\n{traceback[-10 * limit :]}"
    text = clean(traceback).strip("\n")
    head = "\n".join(truncate(text, limit // 3).split("\n")[:_MAX_LINES])
    tail = "\n".join(truncate(text[len(head) :][::-1], limit * 2 // 3)[::-1].split("\n")[-_MAX_LINES:])
    if len(head) + len(tail) == len(text):
        return _blocks(text)
    return [*_blocks(head), Block("gap", ""), *_blocks(tail)]


def _blocks(text: str) -> list[Block]:
    kind = "message"
    lines = []
    for line in text.split("\n"):
        if _FRAME.match(line):
            kind = "library" if _LIBRARY.search(line) else "frame"
        elif line[:1].strip():
            kind = "note" if line.startswith(_PREAMBLE) else "message"
        lines.append((kind, line))
    runs = [(kind, [line for _, line in run]) for kind, run in groupby(lines, key=lambda pair: pair[0])]
    return [Block(kind, "\n".join(run), sum(bool(_FRAME.match(line)) for line in run)) for kind, run in runs]
