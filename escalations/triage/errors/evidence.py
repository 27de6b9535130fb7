"""Sorts one message into the codes and the words that speak of the fault, leaving out what it merely names."""

import re
from typing import NamedTuple

from escalations.triage.errors.matching import Clause, clauses_of
from escalations.triage.errors.tables.vocabulary import MODEL_FAMILIES, PARAMETER_NAMES

_ECHOED_LINE = re.compile(
    r"\n(?:» |LINE \d+:|\[SQL:|\[parameters:|DETAIL: +(?:Failing row|Key )|[Uu]sage:|\[--?\w|path: |input: ).*"
)
_ECHOED = re.compile(r"""input_value=.{0,200}?input_type|Command '.{0,400}?'(?= returned| timed| died)""")
_QUOTED = re.compile(
    r"""['"`‘“](?<!\w.)
    ( [^\s'"`,:;)\]}] [^\s'"`”]{0,200} (?:\ [^\s'"`”]{1,60}){0,2} )  # Up to three words: more are a sentence
    ['"`”](?!\w)(:?)""",
    re.VERBOSE,
)
# What is quoted after one of these keys is the error speaking. Anything else in quotes is a name or a value.
_SPEAKING_KEYS = frozenset(
    {"message", "msg", "error", "errors", "detail", "details", "description", "title", "raw", "body", "errormessage"}
    | {"type", "code", "status", "reason", "errorcode", "errortype", "codename", "statustext"}
)
_KEY = re.compile(r""" ?[:=]["']?([a-z]+)(?![a-z]| fo )""")
_TOKEN = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_AMOUNT = re.compile(r"[\d.,]+[a-z]{0,2}")
_ID = re.compile(r"[a-z]+_[A-Za-z]*\d[A-Za-z]*\d[^\W_]*")
_SETTING = re.compile(r"(?<![\w-])(?:--?[a-z][\w-]*|(?:\w*timeout|auth|retries)=\S*)")
_FILE_OR_HOST = re.compile(
    r"\.(?:py|js|ts|sh|json|ya?ml|txt|csv|log|toml|lock|com|net|md|env|conf|html|jar|zip|tar|gz|sql|xml|pdf|ini|db|pem)"
    r"(?![\w.]\w)\b"
)
_CODE_ENDS = re.compile(
    r"^(?:invalid|no|not|missing|too|unknown|unsupported)_|_(?:error|exception|[a-z]+ed|found|long|large|exists)$"
)
_PARAMETER_NAMES = frozenset(PARAMETER_NAMES.split())
_MODEL_NAME = re.compile(rf"(?:{'|'.join(MODEL_FAMILIES.split())})[a-z-]{{0,20}}\d[\w.:-]{{0,60}}", re.IGNORECASE)
_PRICE = re.compile(r"[$€£]\d[\d,]*(?:\.\d+)?")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


class Evidence(NamedTuple):
    codes: list[str]
    """Exception classes and machine codes."""
    names: list[str]
    """Identifiers such as `rate_limit`, which may be codes but are as often variables."""
    clauses: list[Clause]


def evidence_in(message: str) -> Evidence:
    text = message.replace("\\n", "\n").replace('\\"', '"').replace("\\'", "'").replace("\\t", " ")
    text = text.replace("\\", "/")
    text = _ECHOED_LINE.sub("", f"\n{text}")
    if "429" in text:
        # The status's own name says no more than the status, so it is read as a code and not as wording.
        text = text.replace("Too Many Requests", "TooManyRequests")
    if "input_value" in text or "Command '" in text:
        text = _ECHOED.sub(" ", text)
    text, keyed = _without_names(text)
    identifiers: list[str] = []
    spoken = {word: _spoken(word, identifiers) for word in dict.fromkeys(text.split())}
    lines = [" ".join(map(spoken.__getitem__, line.split())) for line in text.split("\n")]
    codes = dict.fromkeys([*keyed, *filter(_is_code_like, identifiers)])
    names = [name for name in dict.fromkeys(identifiers) if name not in codes]
    return Evidence(list(codes), names, clauses_of("\n".join(lines)))


def spelled_out(codes: list[str]) -> list[Clause]:
    return clauses_of(_HUMP.sub(" ", "\n".join(codes)))


def _without_names(text: str) -> tuple[str, list[str]]:
    """The text less its quoted names, and the quoted codes in it."""
    keyed = []

    def replace(quoted: re.Match[str]) -> str:
        if quoted[2]:
            return ", "
        before = text[max(0, quoted.start() - 24) : quoted.start()].lower()
        # Read backwards from the quote, which is far quicker than searching forwards for where the key starts.
        key = _KEY.match(before.removesuffix("[")[::-1])
        if key and key[1][::-1] in _SPEAKING_KEYS and quoted[0][0] in "'\"":
            if _TOKEN.fullmatch(quoted[1]):
                keyed.append(quoted[1])
        elif " " not in quoted[1] or not before.endswith(("error(", "exception(", ", ", "error ")):
            return f" {_kind_of(quoted[1])} "
        return f" {quoted[1]}, "

    return _QUOTED.sub(replace, text), keyed


def _kind_of(name: str) -> str:
    """The word that a well-known sort of name stands for, or nothing."""
    if name in _PARAMETER_NAMES:
        return "parameter"
    return "model" if _MODEL_NAME.fullmatch(name) else ""


def _spoken(word: str, identifiers: list[str]) -> str:
    """A word as the phrases should see it. The identifiers in it are added to the list."""
    bare = word.strip(".,:;(){}[]")
    is_plain = bare.isalpha() and (bare.islower() or bare.istitle()) and bare not in _PARAMETER_NAMES
    if is_plain or not bare or _AMOUNT.fullmatch(bare):
        return word
    if kind := "dollars" if _PRICE.fullmatch(bare) else _kind_of(bare):
        return word.replace(bare, kind)
    if _ID.fullmatch(bare) or ("/" in word and word.lower() != "i/o") or _FILE_OR_HOST.search(word):
        return "," if word[-1] in ".,;" else ""
    if "-" in word or "=" in word:
        word = _SETTING.sub("", word)
    for token in _TOKEN.findall(word):
        if "_" in token or not (token.islower() or token.istitle()) or (token.istitle() and f".{token}" in word):
            identifiers.append(token)
            if "_" in token and not token.lower().endswith(("api_key", "_hba")):
                word = word.replace(token, " ")
    return word


def _is_code_like(token: str) -> bool:
    return not token.islower() or bool(_CODE_ENDS.search(token))
