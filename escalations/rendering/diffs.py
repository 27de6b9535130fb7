"""Diffs, shown by file with colour, signs and counts."""

import re
from itertools import groupby
from operator import attrgetter

from django.utils.safestring import SafeString, mark_safe

from escalations.lib.text import clip
from escalations.rendering.code import highlight
from escalations.rendering.diff_parsing import Diff, File, Line, parse_diff, parse_signed_lines
from escalations.rendering.text import left_out, plural, size, wrappable_html

_START = re.compile(r"^(?:@@|\+\+\+ |diff --|\*\*\* \w+ File: )", re.MULTILINE)
_SAMPLE_CHARACTERS = 50_000
_SAMPLE_LINES = 400
_MAX_OTHER_LINES = 80
_MAX_LISTED_FILES = 20
_MAX_PATH = 200


def is_diff(text: str) -> bool:
    """Whether the text is a diff, perhaps after a commit message or inside a command. A log that quotes one isn't."""
    if not _START.search(text, 0, _SAMPLE_CHARACTERS):
        return False
    diff = parse_diff(text[:_SAMPLE_CHARACTERS], _SAMPLE_LINES)
    if not any(file.added or file.removed or file.notes for file in diff.files):
        return False
    return sum(line.file is None for line in diff.lines) <= max(_MAX_OTHER_LINES, len(diff.lines) // 2)


def render_diff(text: str, url: str = "", budget: int = 30_000, language: str = "") -> SafeString:
    """A diff by file. What exceeds the budget is left out, with a link to `url`.

    Any text around the diff is kept, and highlighted as `language`.
    """
    if text.count("\r\n") == text.count("\n"):  # Otherwise the line ends may be what changed.
        text = text.replace("\r\n", "\n")
    diff = parse_diff(text)
    return mark_safe(diff_html(diff if diff.files else parse_signed_lines(text), url, budget, language))


def diff_html(diff: Diff, url: str, budget: int, language: str = "") -> str:
    overview = overview_html(diff, budget // 3)
    html, count = lines_html(diff.lines, budget - size(overview), language)
    rest = len(diff.lines) - count + (diff.unread.count("\n") + 1 if diff.unread else 0)
    return f'<div class="patch">{overview}{html}{left_out(plural(rest, "line"), url) if rest else ""}</div>'


def overview_html(diff: Diff, budget: int) -> str:
    """The totals and the list of files, for a diff of several."""
    files = diff.files
    if len(files) < 2 and not diff.unread:
        return ""
    rows = []
    for file in files[:_MAX_LISTED_FILES]:
        row = f"<li>{_file_title(file)}</li>"
        if (budget := budget - size(row)) < 0:
            break
        rows.append(row)
    if rows and len(rows) < len(files):
        rows.append(f'<li class="muted">and {len(files) - len(rows):,} more</li>')
    title = (
        plural(len(files), "file") + " changed" + (f" in the first {len(diff.lines):,} lines" if diff.unread else "")
    )
    counts = _counts(sum(file.added for file in files), sum(file.removed for file in files))
    return f'<ul class="patch-overview plain"><li><b>{title}</b> {counts}</li>{"".join(rows)}</ul>'


def lines_html(lines: list[Line], budget: int, language: str = "") -> tuple[str, int]:
    """Render the first lines that fit the budget, each whole. Return the HTML and their number."""
    html = []
    count = 0
    for file, group in groupby(lines, key=attrgetter("file")):
        opening = '<div class="patch-text">'
        if file:
            opening = f'<div class="patch-file"><div class="patch-title">{_file_title(file)}</div>'
        budget -= size(opening)
        rows = []
        for line in group:
            row = _line_html(line, language) if len(line.text) <= budget else None
            if row is None or (budget := budget - size(row)) < 0:
                budget = -1
                break
            rows.append(row)
        if rows:
            html.append(f"{opening}{''.join(rows)}</div>")
        count += len(rows)
        if budget < 0:
            break
    return "".join(html), count


def _line_html(line: Line, language: str) -> str:
    if line.kind == "text":
        return highlight(line.text, language) + "\n"
    if line.kind not in ("added", "removed"):
        return f'<span class="patch-{line.kind}">{wrappable_html(line.text)}\n</span>'
    words = line.text.rstrip(" \t")
    trailing = f'<span class="patch-space">{line.text[len(words) :]}</span>' if words != line.text else ""
    tag = "ins" if line.kind == "added" else "del"
    return f"<{tag}>{wrappable_html(words)}{trailing}\n</{tag}>"


def _file_title(file: File) -> str:
    paths = dict.fromkeys(clip(path, _MAX_PATH) for path in (file.old_path, file.path) if path)
    name = " → ".join(f"<bdi>{wrappable_html(path)}</bdi>" for path in paths)
    notes = "".join(f' <span class="badge{" danger" * (note == "deleted")}">{note}</span>' for note in file.notes)
    counts = _counts(file.added, file.removed) if file.added or file.removed else ""
    return f'<span class="patch-path">{name}{notes}</span> {counts}'


def _counts(added: int, removed: int) -> str:
    plus = f'<span class="text-success">+{added:,}</span>'
    return f'<span class="patch-counts">{plus} <span class="text-danger">−{removed:,}</span></span>'
