"""Reduces an error message to one line."""

import re

from escalations.triage.errors.chains import SOURCE_MARK, is_error_line, shorten

_MAX_LENGTH = 300
_MULTILINE_ERRORS = ("validation error", "while parsing", "API failed")
_BODY_START = re.compile(r"""(?:b['"])?\[?\s?\{\s{0,20}\\*["']""")
_BODY_MESSAGES = [
    re.compile(rf"""["'](?:{keys})["']\s?:\s?(["'])((?:\\.|(?!\1)[^\\])+)\1""", re.IGNORECASE)
    for keys in ("raw", "message|msg|error_description|errorMessage", "detail|error|reason|title")
]
_INLINE_CAUSE = re.compile(r"\(Caused by (.+)\)$")
_OBJECT = re.compile(r"<[\w.]{1,200} object at 0x\w+>[:,] ")
_HTML_TITLE = re.compile(r"<(?:!doctype|html).{0,600}?<title>([^<]*).*", re.IGNORECASE)


def headline(message: str) -> str:
    lines = message.partition(SOURCE_MARK)[0].split("\n")
    start = next((index for index, line in enumerate(lines) if is_error_line(line)), 0)
    if lines[0].endswith(("{", "[")) or lines[0].startswith("<"):
        start = 0
    if lines[start].startswith(("npm error code", "npm ERR! code")) and lines[start + 1 :]:
        start += 1
    line = lines[start]
    if line.endswith((":", "{", "[", ",", ">")) or any(words in line for words in _MULTILINE_ERRORS):
        line = " ".join(lines[start:])
    line = shorten(line, 1500).replace("\n", " ")
    if "(Caused by " in line and (cause := _INLINE_CAUSE.search(line)):
        line = _OBJECT.sub("", cause[1])
    if "<" in line:
        line = _HTML_TITLE.sub(r"\1", line, count=1)
    line = " ".join(_unwrap_body(line).split())
    # Keep both ends, because Go and many wrappers put the root cause last.
    return line if len(line) <= _MAX_LENGTH else f"{line[:180]} … {line[183 - _MAX_LENGTH :]}"


def _unwrap_body(line: str, depth: int = 3) -> str:
    """Replace a JSON or Python body with its message, which may contain another body."""
    if not depth or "{" not in line or not (body := _BODY_START.search(line)):
        return line
    for pattern in _BODY_MESSAGES:
        if found := pattern.search(line, body.start()):
            message = re.sub(r"\\([\\\"'n])", lambda escape: escape[1].replace("n", " "), found[2])
            message = _unwrap_body(re.sub(r"\s+", " ", message), depth - 1)
            before = line[: body.start()]
            return before if message in before else f"{before} {message}"
    return line
