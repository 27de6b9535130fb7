"""Sorts one message into the codes and the words that speak of the fault, leaving out what it merely names."""

import re
from typing import NamedTuple

from escalations.triage.errors.phrases import Clause, clauses_of

_ECHOED_LINE = re.compile(
    r"^(?:» |LINE \d+:|\[SQL:|\[parameters:|DETAIL: +(?:Failing row|Key )|[Uu]sage:|\[--?\w|(?:path|syscall|input): ).*",
    re.MULTILINE,
)
_ECHOED = re.compile(r"""input_value=.{0,200}?input_type|Command '.{0,400}?'(?= returned| timed| died)""")
_QUOTED_NAME = re.compile(
    r"""(['"`‘“])(?<!\w.)([^\s'"`,:;)\]}][^\s'"`’”]{0,200}(?: [^\s'"`’”]{1,60}){0,2})['"`’”](?!\w)(:?)"""
)
_SPEAKING_KEY = re.compile(
    r"""(?:(?:\b|_)(?:message|msg|errors?|details?|type|code|status|reason|description|title|raw|body|name(?=: ))
    |errorCode|errorType|errorMessage|codeName|statusText|quotaId)["']?\s?[:=]\s?\[?$""",
    re.IGNORECASE | re.VERBOSE,
)
_NAMING = re.compile(r"(?:\bname|of type|parameter|argument|column|field)\W*$")
_TOKEN = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_SETTING = re.compile(r"(?<![\w-])(?:--?[a-z][\w-]*|(?:\w*timeout|auth|retries)=\S*)")
_FILE_NAME = re.compile(r"\.(?:py|js|ts|sh|json|ya?ml|txt|csv|log|toml|lock|com|io|net|org|md|env|conf|sql|html)\b")
_CODE_ENDS = re.compile(
    r"^(?:invalid|no|not|missing|too|unknown|unsupported)_|_(?:error|exception|\w+ed|found|long|large|exists)$"
)
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


class Evidence(NamedTuple):
    codes: list[str]
    """Exception classes and machine codes."""
    names: list[str]
    """Identifiers such as `rate_limit`, which may be codes but are as often variables."""
    clauses: list[Clause]


def evidence_in(message: str) -> Evidence:
    keyed: list[str] = []

    def unquote(quoted: re.Match[str]) -> str:
        before = text[max(0, quoted.start() - 24) : quoted.start()]
        if _SPEAKING_KEY.search(before) and not _NAMING.search(before):
            if _TOKEN.fullmatch(quoted[2]):
                keyed.append(quoted[2])
            return f" {quoted[2]}, "
        if " " in quoted[2] and before.endswith(("Error(", "Exception(", ", ", "error ")):
            return f" {quoted[2]}, "
        return ", " if quoted[3] else " "

    text = message.replace("\\n", "\n").replace('\\"', '"').replace("\\'", "'").replace("\\", "/")
    text = _ECHOED_LINE.sub("", text)
    if "input_value" in text or "Command '" in text:
        text = _ECHOED.sub(" ", text)
    text = _QUOTED_NAME.sub(unquote, text)
    identifiers: list[str] = []
    lines = [" ".join([_spoken(word, identifiers) for word in line.split()]) for line in text.split("\n")]
    codes = dict.fromkeys([*keyed, *filter(_is_code_like, identifiers)])
    names = [name for name in dict.fromkeys(identifiers) if name not in codes]
    return Evidence(list(codes), names, clauses_of("\n".join(lines)))


def _spoken(word: str, identifiers: list[str]) -> str:
    """A word as the phrases should see it. The identifiers in it are added to the list."""
    if word.isalpha() and (word.islower() or word.istitle()):
        return word
    if ("/" in word and word.lower() != "i/o") or _FILE_NAME.search(word):
        return "," if word[-1] in ".,;" else ""
    if "-" in word or "=" in word:
        word = _SETTING.sub("", word)
    for token in _TOKEN.findall(word):
        if "_" in token or not (token.islower() or token.istitle()) or f".{token}" in word:
            identifiers.append(token)
            if "_" in token and not token.lower().endswith(("api_key", "_hba")):
                word = word.replace(token, " ")
    return word


def _is_code_like(token: str) -> bool:
    return not token.islower() or bool(_CODE_ENDS.search(token))


def spelled_out(codes: list[str]) -> list[Clause]:
    return clauses_of("\n".join(_HUMP.sub(" ", code) for code in codes))
