"""Sorts the lines of a diff by file and kind. It keeps every line, and tolerates the wrong counts that models write."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

Kind = Literal["text", "header", "hunk", "context", "added", "removed"]

_MAX_LINES = 20_000
_MAX_COMPARED = 150  # Lines. The time to compare two texts can grow with the cube of their length.
_HUNK = re.compile(r"@@+ ?-\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? ?@@|@@+(?: |$)")
_GIT = re.compile(r"diff --(?:git|cc|combined) (.+)")
_PATCH_FILE = re.compile(r"\*\*\* (Add|Update|Delete) File: (.+)")
_BINARY = re.compile(r"Binary files .{1,500} and (.{1,500}) differ$")
_PATCH_MARKS = ("*** Begin Patch", "*** End Patch", "*** End of File")
_NEW_NAMES = ("rename to ", "copy to ", "*** Move to: ")
# How a header starts, and what it says about its file.
_HEADERS = {
    "index ": "",
    "similarity index ": "",
    "dissimilarity index ": "",
    "rename from ": "",
    "copy from ": "",
    "old mode ": "",
    "new mode ": "mode changed",
    "new file mode ": "new",
    "deleted file mode ": "deleted",
    "rename to ": "renamed",
    "*** Move to: ": "renamed",
    "copy to ": "copied",
    "Binary files ": "binary",
    "GIT binary patch": "binary",
}
_SIGNS: dict[str, Kind] = {"+": "added", "-": "removed", " ": "context", "\\": "context"}
_LIST_ITEM = re.compile(r"[-+] \S|---+$")


@dataclass(eq=False, slots=True)
class File:
    path: str = ""
    old_path: str = ""
    notes: tuple[str, ...] = ()
    added: int = 0
    removed: int = 0

    def note(self, word: str) -> None:
        if word and word not in self.notes:
            self.notes += (word,)


class Line(NamedTuple):
    kind: Kind
    text: str
    file: File | None  # None for the text around the diff.


@dataclass(frozen=True, slots=True)
class Diff:
    lines: list[Line]
    unread: str = ""  # The end of a very long diff.

    @property
    def files(self) -> list[File]:
        return list(dict.fromkeys(line.file for line in self.lines if line.file))


def parse_diff(text: str, max_lines: int = _MAX_LINES) -> Diff:
    lines = text.removesuffix("\n").split("\n", max_lines)
    unread = lines.pop() if len(lines) > max_lines else ""
    return Diff(_Parser(lines).parse(), unread)


def parse_signed_lines(text: str) -> Diff:
    """Read lines that have signs but no headers, as in a Markdown fence."""
    diff = parse_diff(text)
    file = File()
    return Diff([_counted(_SIGNS.get(line.text[:1], "context"), line.text, file) for line in diff.lines], diff.unread)


def compare(old: str, new: str, path: str) -> Diff:
    """The diff of an edit tool's two strings, with every line of both."""
    before = old.split("\n") if old else []
    after = new.split("\n") if new else []
    is_short = max(len(before), len(after)) <= _MAX_COMPARED
    blocks = SequenceMatcher(None, before, after).get_matching_blocks() if is_short else [(len(before), len(after), 0)]
    file = File(path)
    lines = []
    old_end = 0
    new_end = 0
    for old_start, new_start, length in blocks:
        lines += [_counted("removed", f"-{line}", file) for line in before[old_end:old_start]]
        lines += [_counted("added", f"+{line}", file) for line in after[new_end:new_start]]
        old_end = old_start + length
        new_end = new_start + length
        lines += [Line("context", f" {line}", file) for line in before[old_start:old_end]]
    return Diff(lines)


def _counted(kind: Kind, text: str, file: File) -> Line:
    file.added += kind == "added"
    file.removed += kind == "removed"
    return Line(kind, text, file)


class _Parser:
    def __init__(self, lines: list[str]) -> None:
        self.raw = lines
        self.lines = [line.removesuffix("\r") for line in lines]
        self.file = File()
        self.state: Literal["text", "header", "hunk"] = "text"
        self.has_names = False  # Whether the file's `---` and `+++` lines were read.
        self.left: tuple[int, int] | None = None  # The old and new lines that the hunk's header still promises.

    def parse(self) -> list[Line]:
        parsed: list[Line] = []
        while (index := len(parsed)) < len(self.lines):
            if self._is_name_pair(index):
                self._read_names(_path(self.lines[index][4:]), _path(self.lines[index + 1][4:]))
                parsed += [Line("header", text, self.file) for text in self.raw[index : index + 2]]
            elif kind := self._header(index) or self._body(index):
                parsed.append(_counted(kind, self.raw[index], self.file))
            else:
                self.state = "text"
                parsed.append(Line("text", self.raw[index], None))
        return parsed

    def _at(self, index: int) -> str:
        return self.lines[index] if index < len(self.lines) else ""

    def _start_file(self, path: str) -> None:
        self.file = File(path)
        self.state = "header"
        self.has_names = False
        self.left = None

    def _is_name_pair(self, index: int) -> bool:
        old = self.lines[index]
        new = self._at(index + 1)
        if not (old.startswith("--- ") and new.startswith("+++ ")):
            return False
        has_hunk = self._at(index + 2).startswith("@@")
        if self.state != "hunk":
            return has_hunk or self.state == "header" or self._at(index + 2)[:1] in _SIGNS
        # In a hunk, these may be a removed `-- x` and an added `++ y`.
        is_named_like_file = _path(old[4:]) == _path(new[4:]) or "/dev/null" in (old[4:], new[4:])
        if has_hunk:
            return is_named_like_file or self.left != (1, 1)
        return is_named_like_file and self.left in (None, (0, 0))

    def _read_names(self, old: str, new: str) -> None:
        if self.state != "header" or self.has_names:
            self._start_file("")
        self.has_names = True
        self.file.path = old if new == "/dev/null" else new
        if "/dev/null" in (old, new):
            self.file.note("new" if old == "/dev/null" else "deleted")
        elif old != new:
            self.file.old_path = old

    def _header(self, index: int) -> Kind | None:
        line = self.lines[index]
        if hunk := _HUNK.match(line):
            has_counts = hunk[0].endswith("@@") and "+" in hunk[0]
            if self.state == "text" and not has_counts and not self._has_change_ahead(index):
                return None
            self.state = "hunk"
            self.left = (int(hunk[1] or 1), int(hunk[2] or 1)) if has_counts else None
            return "hunk"
        if git := _GIT.match(line):
            self._start_file(_git_path(git[1]))
        elif patch := _PATCH_FILE.match(line):
            self._start_file(patch[2].strip())
            self.has_names = True
            self.file.note({"Add": "new", "Delete": "deleted"}.get(patch[1], ""))
        elif self.state == "header" and (start := next(filter(line.startswith, _HEADERS), "")):
            self.file.note(_HEADERS[start])
            if start in _NEW_NAMES:
                self.file.old_path = self.file.old_path or self.file.path
                self.file.path = line.removeprefix(start)
            elif start in ("rename from ", "copy from "):
                self.file.old_path = line.removeprefix(start)
        elif self.file.path and (binary := _BINARY.match(line)):
            self._start_file(_path(binary[1]))
            self.file.note("binary")
        else:
            return None
        return "header"

    def _body(self, index: int) -> Kind | None:
        line = self.lines[index]
        if self.state == "text" or (self.state == "header" and not (self.has_names and line[:1] in _SIGNS)):
            return None
        kind = _SIGNS.get(line[:1])
        if self.left == (0, 0) and line == "-- ":  # The signature of `git format-patch`.
            return None
        if kind is None and (line.startswith(("```", "diff ", *_PATCH_MARKS)) or not self._goes_on(index)):
            return None
        self.state = "hunk"
        if self.left and not line.startswith("\\"):
            self.left = (self.left[0] - (kind != "added"), self.left[1] - (kind != "removed"))
        return kind or "context"

    def _goes_on(self, index: int) -> bool:
        """Whether a line without a sign is context that lost its leading space, rather than the end of the hunk."""
        is_owed = self.left is not None and min(self.left) > 0
        following = self._at(index + 1)
        if not self.lines[index]:
            if is_owed or following[:1] in (" ", "@"):
                return True
        elif self.left == (0, 0):
            return False
        return self._has_change_ahead(index, lists_count=is_owed)

    def _has_change_ahead(self, index: int, *, lists_count: bool = True) -> bool:
        for line in self.lines[index + 1 : index + 9]:
            if line.startswith(("```", "diff ", "--- ", "*** ")):
                return False
            if line.startswith(("+", "-")):
                return lists_count or not _LIST_ITEM.match(line)
        return False


def _path(name: str) -> str:
    """A file's path without its timestamp, quotes and `a/` or `b/`."""
    name = name.partition("\t")[0].strip().strip('"')
    return name[2:] if name.startswith(("a/", "b/")) else name


def _git_path(names: str) -> str:
    """The second of the two paths after `diff --git`, which may hold spaces."""
    middle = len(names) // 2
    if _path(names[:middle]) == _path(names[middle:]):
        return _path(names[middle:])
    return _path(names.rpartition(" b/")[2])
