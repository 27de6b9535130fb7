"""Takes an error's text apart into its chain of messages, root cause first, without frames or source lines."""

import re
from collections.abc import Iterator
from itertools import islice

_MOST_LINKS = 6
_GIST_START, _GIST_END = 650, 350

_ANSI = re.compile(r"(?:\x1b|\\x1b|\\u001b|\\033)(?:\[[0-9;?]{0,40}[A-Za-z]|\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\))")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_GROUP_GUTTER = re.compile(r"^ {0,40}(?:\| ?|\+ )", re.MULTILINE)
_PYTEST_ERROR = re.compile(r"^E {3}(.*)", re.MULTILINE)
_RICH_TRACEBACK = re.compile(r"^╭─.{0,200}Traceback.*(?:\n[│╰].*)*", re.MULTILINE)
_PYTHON_FRAME = re.compile(r'File "[^"]*", line \d|File \S+:\d|Cell In ?\[')
_NOISE = re.compile(
    r"""at\ (?:.*(?:\)|:\d+|<anonymous>)(?:\ \{|,)?$|.*:line\ \d+$)  # Node, Java and .NET frames
    | from\ \S+:\d+:in\  | \.\.\.\ \d+\ (?:more|lines|common) | \[Previous\ line\ repeated
    | Node\.js\ v\d | (?:node:|file://|/|\[eval|<anonymous)\S*:\d+$ | \S+\.go:\d+(?:\ \+0x\w+)?$
    | \d*\ *\|(?:\ |$)  # A compiler's excerpt
    | For\ more\ information\ check: | \(Background\ on\ this\ error | For\ further\ information\ visit
    | (?![{\[]$)[\W_]*$""",
    re.VERBOSE,
)
_CARETS = re.compile(r"~*\^[~^]*$")
_WRAPPED = ("The above exception was the direct cause", "During handling of the above exception")
_MEMBER = re.compile(r"[+-]{4,40} (?:\d+|\.\.\.) -{4}")
_CAUSED_BY = re.compile(r"(?:[Cc]aused by|\[cause\]):|cause: (?=\w*Error)|---> (?=[A-Z])")
_GROUP = re.compile(r"\(\d+ sub-exceptions?\)")
_SAYS_LITTLE = re.compile(r"[\w.]+$|(?:Syntax|Indentation)Error")
_TROUBLE = ("error", "exception", "fatal", "fail", "panic", "denied", "refused", "cannot", "not found", "err!")
_ASIDES = ("warn", "hint", "note", "usage", "info", "debug", "detail", "npm warn", "code:")

SOURCE_MARK = "\n» "
"""Comes before the failing source line, which is kept only where the message alone wouldn't tell two faults apart."""


def shorten(text: str, each_end: int) -> str:
    return text if len(text) <= 2 * each_end else f"{text[:each_end]}\n{text[-each_end:]}"


def gist(message: str) -> str:
    """A long message's start and end, and from between them the first lines that tell of trouble."""
    if len(message) <= _GIST_START + _GIST_END:
        return message
    # Cutting inside a word could make another word, or a status out of a longer number.
    start = message[:_GIST_START].rsplit(maxsplit=1)[0]
    end = message[-_GIST_END:].split(maxsplit=1)[-1]
    between = islice(filter(tells_of_trouble, message[_GIST_START:-_GIST_END].split("\n")[1:]), 3)
    return "\n".join([start, *(line[:200] for line in between), end])


def tells_of_trouble(line: str) -> bool:
    line = line.lower()
    return any(map(line.__contains__, _TROUBLE)) and not line.startswith(_ASIDES)


def clean(text: str) -> str:
    """Without colours, and without what a database or a page can't hold."""
    if "\n" not in text and ("\\n  File " in text or "\\n    at " in text):
        text = text.replace("\\n", "\n").replace('\\"', '"')
    if "\x1b" in text or "\\" in text:
        text = _ANSI.sub("", text)
    return _UNPRINTABLE.sub(" ", text.replace("\r\n", "\n").replace("\r", "\n")).replace("’", "'")


def chain_of(text: str) -> list[str]:
    """The messages in a cleaned text: the root cause, then what wraps it, then what was logged before."""
    links: list[list[str]] = [[]]
    earlier: list[list[str]] = []
    current, run_start, expected = links[0], 0, False
    for line in _message_lines(_unframed(text)):
        if line.startswith(_WRAPPED) or _MEMBER.match(line):
            current, run_start, expected = [], len(links), True
            links.append(current)
        elif line.startswith(("Traceback (most", "Exception Group Traceback")):
            if not expected:
                earlier.extend(reversed(links))
                current, run_start = [], 0
                links = [current]
            expected = False
        elif cause := _CAUSED_BY.match(line):
            current = [line[cause.end() :].strip()]
            links.insert(run_start, current)
        else:
            current.append(line)
    messages = [message for lines in (*links, *reversed(earlier)) if (message := "\n".join(lines).strip())]
    # A group only counts its members, which are the causes.
    chain = sorted(dict.fromkeys(messages), key=lambda message: "sub-exc" in message and bool(_GROUP.search(message)))
    return chain if len(chain) <= _MOST_LINKS else [*chain[: _MOST_LINKS - 2], *chain[-2:]]


def _unframed(text: str) -> str:
    if "+-+-" in text:
        text = _GROUP_GUTTER.sub("", text)
    if "╭" in text:
        text = _RICH_TRACEBACK.sub("Traceback (most recent call last):", text)
    if "\nE   " in text:
        text = "\n".join(_PYTEST_ERROR.findall(text))
    return text.partition("\ngoroutine ")[0]


def _message_lines(text: str) -> Iterator[str]:
    lines = [line for line in text.split("\n") if line]
    frame_indent, source = None, ""
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        bare = line.strip()
        indent = len(line) - len(line.lstrip())
        if frame_indent is not None and indent > frame_indent:
            source = source or bare
        elif _PYTHON_FRAME.match(bare):
            frame_indent, source = indent, ""
        else:
            # Carets point into a source line, though some programs put them under the message itself.
            is_source = _CARETS.match(following.strip()) and not re.match(r"[\w.]*(?:Error|ERROR|Exception):", bare)
            if not is_source and not _NOISE.match(bare):
                yield f"{bare}{SOURCE_MARK}{source}" if source and _SAYS_LITTLE.match(bare) else bare
            frame_indent, source = None, ""
