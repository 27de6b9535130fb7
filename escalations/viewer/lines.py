"""One page of a long text: the lines from a given one, or those that match a search."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from django import forms
from django.utils.safestring import SafeString

from escalations.lib.logs import Log
from escalations.rendering.text import size, wrappable_html
from escalations.transcripts.text import clean

PAGE_SIZE = 300
_CONTEXT = 5  # Lines above the current one.
_MAX_CONTEXT = 400  # Characters. More would push the current line off a phone's screen.
_MAX_LINE = 2_000
_MAX_PAGE = 250_000  # Bytes of HTML.


class LinesForm(forms.Form):
    q = forms.CharField(required=False, max_length=200)
    line = forms.IntegerField(required=False, min_value=1)
    start = forms.IntegerField(required=False, min_value=1)


@dataclass(frozen=True, slots=True)
class Row:
    number: int
    html: SafeString
    failed: bool
    left_out: int  # Characters of a very long line.


class LinesPage:
    """With a `line` or a `query`, the page shows that. Otherwise it opens at `start`, or at the first failure."""

    def __init__(self, text: str, *, query: str = "", line: int | None = None, start: int | None = None) -> None:
        log = Log(text)
        self._lines = log.lines
        self._pattern = re.compile(re.escape(query), re.IGNORECASE) if query else None
        failures = log.failures()
        self._failed = {number for first, last in failures for number in range(first, last + 1)}
        self.query = query
        self.line_count = len(log.lines)
        self.is_search = bool(query) and line is None
        if line is None and start is None and failures and not query:
            line = failures[0].first
        self.current = line and min(line, self.line_count)
        first = self._context_start(self.current) if self.current else min(start or 1, self.line_count)

        numbers = self._search() if self.is_search else range(1, self.line_count + 1)
        self.match_count = len(numbers)
        earlier = bisect_left(numbers, first)
        self.rows = self._rows(numbers[earlier : earlier + PAGE_SIZE])
        self.earlier_start = self._start_of_last_page(numbers[:earlier])
        self.later_start = next(iter(numbers[earlier + len(self.rows) :]), None)
        self.last_start = self._start_of_last_page(numbers)

        here = self.current or first - 0.5
        self.failure_count = len(failures)
        self.failure_number = next(
            (index for index, each in enumerate(failures, 1) if each.first <= here <= each.last), None
        )
        self.previous_failure = next((each.first for each in reversed(failures) if each.last < here), None)
        self.next_failure = next((each.first for each in failures if each.first > here), None)

    def _context_start(self, line: int) -> int:
        starts = range(max(1, line - _CONTEXT), line + 1)
        return next(start for start in starts if sum(map(len, self._lines[start - 1 : line - 1])) <= _MAX_CONTEXT)

    def _search(self) -> list[int]:
        assert self._pattern
        return [number for number, text in enumerate(self._lines, 1) if self._pattern.search(text)]

    def _start_of_last_page(self, numbers: Sequence[int]) -> int | None:
        rows = self._rows(numbers[-PAGE_SIZE:][::-1])
        return rows[-1].number if rows else None

    def _rows(self, numbers: Sequence[int]) -> list[Row]:
        rows = []
        used = 0
        for number in numbers:
            row = self._row(number)
            used += size(row.html)
            if used > _MAX_PAGE:
                break
            rows.append(row)
        return rows

    def _row(self, number: int) -> Row:
        text = clean(self._lines[number - 1])
        match = self._pattern and self._pattern.search(text)
        start, end = match.span() if match else (0, 0)
        # A very long line shows the part around its match.
        cut = max(0, start - _MAX_LINE // 10) if len(text) > _MAX_LINE else 0
        stop = cut + _MAX_LINE
        html = "…" * bool(cut) + wrappable_html(text[cut:start])
        if match:
            html += f"<mark>{wrappable_html(text[start:end])}</mark>"
        html += wrappable_html(text[end:stop])
        return Row(number, SafeString(html), number in self._failed, len(text) - len(text[cut:stop]))
