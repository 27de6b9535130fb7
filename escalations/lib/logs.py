"""Find the lines of a log that report a failure. RE2 scans 5 MB in one pass, whatever the log holds."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple, TypedDict

import re2

MAX_COUNTED = 1_000

_SIGNS = (
    r"\b(?:FAIL(?:ED|URE)?|ERROR|FATAL|CRITICAL|SEVERE|PANIC|CONFLICT)\b|\bERR!|\bnot ok\b|[✖✕✗✘❌]|^\s*● ",
    r"(?:Error|Exception|Failure|Timeout)(?: \[\w+\])?:|^[\w.]+(?:Error|Exception)\r?$",
    r"Traceback \(most recent call last\)|Exception in thread|[Uu]n(?:handled|caught) (?i:exception|rejection|error)",
    r"(?:^|[\s\[:#])(?:error|fatal|panic)(?:\[\w+\]| [A-Z]+\d+)?[:\]]|\bpanicked at\b|^(?:npm )?error |\d:\d+ +error ",
    r"""(?i:\b(?:level|severity|levelname)"?[=:] ?"?(?:error|fatal|critical|panic)\b)|^[EF]\d{4} \d\d:""",
    r"^E {2,}|(?i:\bassert(?:ion)?\b[^\n]{0,200}\bfailed\b)|\b[1-9]\d* (?:failed|failing|failures?|errors?)\b",
    r"(?i:\bexit(?:ed)?(?: with)? (?:code|status):? -?[1-9]|\bnon-zero exit\b)|\*\*\* (?:\[|.*Stop\.)",
    r"(?i:\b(?:build|compilation|command|job|tests?) failed\b|\bsegmentation fault\b|\bout of memory\b)|\bKilled\r?$",
    r": (?:command not found|No such file or directory|Permission denied|No space left on device|Connection refused)",
    r": (?:undefined reference to|multiple definition of) ",
)
_FAILURE_LINE = re2.compile(f"(?m)(?:{'|'.join(_SIGNS)})[^\n]*".encode())
# Where no line is that clear, ordinary words will do.
_COMPLAINT_LINE = re2.compile(
    rb"(?i)(?:^|[\s(])(?:failed|error|cannot|could not|unable to|timed out|denied)[\s:.,][^\n]*"
)
_HARMLESS = re.compile(
    r"""\b(?:PASSED|XFAIL|SKIPPED)\b(?!.*\bFAILED\b) | \.\.\.\ ?ok$
    | ^\s*(?:[✓✔√]|ok\b|PASS\b|---\ PASS|===\ RUN|●\ Console)
    | ^[\s\d>|→+]*(?:(?:except|raise|throw|catch|class|def|import|from|echo)\ |//)  # Source code, perhaps numbered
    | \b(?:FAIL(?:ED|URE)?|ERROR|CRITICAL)[=:]\ ?0\b(?![.:]\d) | [Ll]evel(?:\ is|\ set)?(?:\ to|:)\ ERROR | LEVEL=ERROR
    | \#\ (?:TODO|SKIP)\b | (?i:\b(?:0|no)\ (?:tests?\ )?(?:failed|errors?)\b)(?!.*\b[1-9]\d*\ (?:fail|error))""",
    re.VERBOSE,
)
# A test runner's verdict counts whatever words the test's name holds.
_VERDICT = re.compile(
    r"^\s*(?:not ok\b(?!.*# (?:TODO|SKIP))|[✖✕✗✘] )|^E {2,}"
    r"|(?:\.\.\.|^[\w/.-]+::.*) (?:FAIL(?:ED)?|ERROR)(?: +\[.{4,11}\])?$"
)
_LEVEL = re.compile(
    r"\b(?:(TRACE|DEBUG|(?i:warn(?:ing)?)|[A-Z]\w+Warning)(?![./]\w)|INFO|ERROR|FATAL|CRITICAL|FAIL(?:ED)?)\b|rror:"
)
_CAUSE = re.compile(r"(?i:assert|expected)|(?:Error|Exception)\b|\bpanic")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_READ = 500  # Characters of a line.
_SHOWN_FAILURES = 3
_SHORT = 20  # Lines of a text that is shown whole.


class Failure(NamedTuple):
    """Consecutive lines that report a failure, numbered from 1."""

    first: int
    last: int


class LogExcerpt(TypedDict):
    line_count: int
    failure_count: int  # Up to MAX_COUNTED.
    lines: list[tuple[int, str, bool]]  # Each line's number, its text, and whether it reports a failure.


class Log:
    def __init__(self, text: str) -> None:
        self.text = _COLOUR.sub("", text)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.removesuffix("\n").split("\n")

    def failures(self, limit: int | None = None) -> list[Failure]:
        """Return the failures in the first `limit` lines that report one."""
        data = self.text.encode(errors="replace")
        numbers = list(islice(self._matching(_FAILURE_LINE, data), limit))
        failures: list[Failure] = []
        for number in numbers or islice(self._matching(_COMPLAINT_LINE, data), limit):
            first = failures.pop().first if failures and failures[-1].last == number - 1 else number
            failures.append(Failure(first, number))
        return failures

    def _matching(self, pattern: "re2._Regexp", data: bytes) -> Iterator[int]:
        number = 1
        counted = 0
        for match in pattern.finditer(data):
            end = match.end()
            number += data.count(b"\n", counted, end)
            counted = end
            if not _is_harmless(self.lines[min(number, len(self.lines)) - 1][:_READ].rstrip()):
                yield number


def _is_harmless(line: str) -> bool:
    level = _LEVEL.search(line)
    return bool((level and level[1]) or _HARMLESS.search(line)) and not _VERDICT.search(line)


def excerpt_log(text: str) -> LogExcerpt:
    """Choose the lines to show on a case: the first failures, the first assertion or exception, and the end."""
    log = Log(text)
    count = len(log.lines)
    failures = log.failures(MAX_COUNTED)
    failed = [number for first, last in failures for number in range(first, last + 1)]
    chosen = set(range(count - (1 if failures else 7), count + 1)) | (set() if failures else {1, 2, 3, 4})
    for first, last in failures[:_SHOWN_FAILURES]:
        chosen.update(range(first - 1, min(last, first + 3) + 2))
    if count <= _SHORT:
        chosen.update(range(1, count + 1))
    # A test runner names each failed test long before it prints why.
    if cause := next((number for number in failed if _CAUSE.search(log.lines[number - 1][:_READ])), None):
        chosen.update(range(cause - 2, cause + 4))
    lines = [
        (number, log.lines[number - 1][: _READ + 1], number in failed)
        for number in sorted(chosen)
        if 1 <= number <= count
    ]
    return {"line_count": count, "failure_count": len(failed), "lines": lines}
