"""One line that says what went wrong."""

import re

from escalations.triage.errors.chains import SOURCE_MARK, shorten, tells_of_trouble

_LONGEST = 300
_BODY_START = re.compile(r"""(?:b['"])?\[?\s?\{\s{0,20}\\*["']""")
_BODY_MESSAGES = [
    re.compile(rf"""["'](?:{keys})["']\s?:\s?(["'])((?:\\.|(?!\1)[^\\])+)\1""", re.IGNORECASE)
    for keys in ("raw", "message|msg|error_description|errorMessage", "detail|error|reason|title")
]
_INLINE_CAUSE = re.compile(r"\(Caused by (.+)\)$")
_OBJECT = re.compile(r"<[\w.]{1,200} object at 0x\w+>[:,] ")
_HTML_TITLE = re.compile(r"<(?:!doctype|html).{0,600}?<title>([^<]*).*", re.IGNORECASE)


def headline_of(message: str) -> str:
    lines = message.partition(SOURCE_MARK)[0].split("\n")
    start = next((at for at, line in enumerate(lines) if tells_of_trouble(line)), 0)
    if lines[0].endswith(("{", "[")) or lines[0].startswith("<"):
        start = 0
    if lines[start].startswith(("npm error code", "npm ERR! code")) and lines[start + 1 :]:
        start += 1
    line = lines[start]
    if _runs_on(line):
        line = " ".join(lines[start:])
    line = shorten(line, 1500).replace("\n", " ")
    if "(Caused by " in line and (cause := _INLINE_CAUSE.search(line)):
        line = _OBJECT.sub("", cause[1])
    if "<" in line:
        line = _HTML_TITLE.sub(r"\1", line, count=1)
    return _fitted(" ".join(_without_body(line).split()))


def _runs_on(line: str) -> bool:
    return (
        line.endswith((":", "{", "[", ",", ">"))
        or "validation error" in line
        or "while parsing" in line
        or "API failed" in line
    )


def _without_body(line: str, depth: int = 3) -> str:
    """With a JSON or Python body replaced by the sentence in it, which may hold another body."""
    if not depth or "{" not in line or not (body := _BODY_START.search(line)):
        return line
    for pattern in _BODY_MESSAGES:
        if found := pattern.search(line, body.start()):
            said = re.sub(r"\\([\\\"'n])", lambda escape: escape[1].replace("n", " "), found[2])
            said, before = _without_body(re.sub(r"\s+", " ", said), depth - 1), line[: body.start()]
            return before if said in before else f"{before} {said}"
    return line


def _fitted(line: str) -> str:
    """Keeps both ends, since Go and many wrappers put the root cause last."""
    return line if len(line) <= _LONGEST else f"{line[:180]} … {line[183 - _LONGEST :]}"
