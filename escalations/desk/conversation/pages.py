"""Paginates a transcript by parts, not by messages, because one message can hold thousands of parts."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, zip_longest

from django.utils.functional import cached_property
from django.utils.safestring import mark_safe

from escalations.desk.conversation.marks import Mark, Step, find_marks
from escalations.desk.conversation.media import pictures_in
from escalations.desk.conversation.rows import Bookkeeping, Row, build_bookkeeping, build_row, is_bookkeeping
from escalations.models import Transcript
from escalations.rendering.pictures import pictures_html
from escalations.transcripts import parse_transcript

CASE_PAGE_SIZE = 14
PAGE_SIZE = 40
_PAGE_BYTES = 100_000  # A page ends with the row that passes this.
_SEARCHED_PARTS = 1000  # For the latest picture.


@dataclass(frozen=True, slots=True)
class Page:
    rows: list[Row | Bookkeeping]
    earlier: int
    """The position just before the page, or 0 at the start. Positions count from 1."""
    later: int
    """The position just after the page, or 0 at the end."""


@dataclass(frozen=True, slots=True)
class LatestPicture:
    position: int
    html: str


class Conversation:
    def __init__(self, transcript: Transcript) -> None:
        parsed = parse_transcript(transcript.content)
        self.transcript = transcript
        self.length = parsed.length
        self.parts = [part for message in parsed.messages for part in message.parts]
        self._messages = [message for message in parsed.messages for _ in message.parts]

    @cached_property
    def marks(self) -> list[Mark]:
        return find_marks(self.parts)

    def step(self, key: str, position: int) -> Step | None:
        return next((Step.at(mark, position) for mark in self.marks if mark.key == key), None)

    @cached_property
    def latest_picture(self) -> LatestPicture | None:
        for index in range(len(self.parts))[::-1][:_SEARCHED_PARTS]:
            if not is_bookkeeping(self.parts[index]) and (found := pictures_in(self.parts[index])):
                return LatestPicture(index + 1, mark_safe(pictures_html(found[-1:], self.transcript, "Latest")))
        return None

    def page(self, size: int, end: int | None = None) -> Page:
        """Return the `size` rows up to position `end`. Bookkeeping doesn't count."""
        return self._fill(range(self._index(end or len(self.parts)), -1, -1), size)

    def page_from(self, size: int, start: int) -> Page:
        return self._fill(range(self._index(start), len(self.parts)), size)

    def page_around(self, size: int, position: int) -> Page:
        index = self._index(position)
        pairs = zip_longest(range(index, -1, -1), range(index + 1, len(self.parts)))
        return self._fill((each for each in chain.from_iterable(pairs) if each is not None), size)

    def _index(self, position: int) -> int:
        return min(position, len(self.parts)) - 1

    def _fill(self, indexes: Iterable[int], size: int) -> Page:
        """Add the rows at these indexes until the page is full. Each index must adjoin those before it."""
        rows: dict[int, Row | Bookkeeping] = {}
        shown: set[int] = set()
        room = _PAGE_BYTES
        for index in indexes if self.parts else ():
            if index in shown:
                continue
            if room <= 0 or (not size and not is_bookkeeping(self.parts[index])):
                break
            if is_bookkeeping(self.parts[index]):
                run = self._bookkeeping_around(index)
                rows[index] = build_bookkeeping(self.parts[run.start : run.stop], run.start + 1)
                shown.update(run)
            else:
                rows[index] = self._row(index)
                shown.add(index)
                size -= 1
            room -= rows[index].size
        ordered = [rows[index] for index in sorted(rows)]
        _hide_repeated_speakers(ordered)
        after = max(shown, default=0) + 2
        return Page(ordered, min(shown, default=0), after if after <= len(self.parts) else 0)

    def _row(self, index: int) -> Row:
        row = build_row(self.transcript, self._messages[index], self.parts[index], index + 1)
        latest = self.latest_picture if row.pictures else None
        if index == self._last_index or (latest and latest.position == row.position):
            row.is_open = True
        return row

    @cached_property
    def _last_index(self) -> int:
        return self._bookkeeping_around(len(self.parts)).start - 1

    def _bookkeeping_around(self, index: int) -> range:
        start = stop = index
        while start and is_bookkeeping(self.parts[start - 1]):
            start -= 1
        while stop < len(self.parts) and is_bookkeeping(self.parts[stop]):
            stop += 1
        return range(start, stop)


def _hide_repeated_speakers(rows: list[Row | Bookkeeping]) -> None:
    previous = ""
    for row in rows:
        if isinstance(row, Row):
            row.begins = row.speaker != previous
            previous = row.speaker
