"""Splits text and queries into words. Doing it here gives both databases the same results."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain

MAX_QUERY = 1_000
_MAX_TERMS = 32
_MAX_WORD = 64
_MIN_PREFIX = 3
# Separates two texts, so that no phrase matches across them. No query can contain it.
_SEPARATOR = "÷"
# Thai, Lao, Tibetan, Myanmar, Khmer, kana, Han and Hangul: each character counts as a word.
_UNSPACED = (
    "\u0e00-\u109f\u1780-\u17ff\u3005-\u3007\u3041-\u30ff\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\uff66-\uff9d"
    "\U00020000-\U0003ffff"
)
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_LATIN_ACCENT = re.compile("(?<=[a-z])[\u0300-\u036f]+")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ONLY_LETTERS_AND_DIGITS = bytes(code if chr(code).isalnum() else ord(" ") for code in range(256))
_PIECE = re.compile(r'["“”„「]([^"“”」]*)["“”」]?|([^\s"“”„「]+)')


@dataclass(frozen=True, slots=True)
class Term:
    """Consecutive words. With `prefix`, the last one matches any word that starts with it."""

    words: tuple[str, ...]
    prefix: bool = False

    @property
    def needle(self) -> str:
        """The substring of `index_text`'s output that this term matches."""
        return f" {' '.join(self.words)}{'' if self.prefix else ' '}"


def parse_query(query: str) -> list[Term]:
    """Every term must match. Only quotes and a final `*` mean anything; other punctuation splits words."""
    terms = []
    for phrase, bare in _PIECE.findall(query[:MAX_QUERY]):
        if words := tuple(map(_fold, _split(phrase or bare))):
            cut_off = len(query) > MAX_QUERY and query[:MAX_QUERY].endswith(phrase or bare)
            terms.append(Term(words, prefix=(bare.endswith("*") or cut_off) and len(words[-1]) >= _MIN_PREFIX))
    return list(dict.fromkeys(terms))[:_MAX_TERMS]


def index_text(texts: Iterable[str], limit: int) -> str:
    """The texts' words, with a space on each side of each. `ReadTimeout` also counts as `read timeout`."""
    split = [_split(text) for text in dict.fromkeys(texts)]
    parts = [" ".join(map(_fold, words)) for words in split]
    parts += dict.fromkeys(filter(None, map(_camel_case_parts, chain.from_iterable(split))))
    joined = f" {_SEPARATOR} ".join(filter(None, parts))
    return f" {joined if len(joined) <= limit else joined[:limit].rpartition(' ')[0]} "


def find(text: str, terms: Iterable[Term]) -> list[tuple[int, int]]:
    """Where the terms match in the text, in order and without overlaps."""
    found = list(_pattern().finditer(text))
    folded = [_fold(match[0]) for match in found]
    spans = sorted(span for term in terms for span in _spans(term, found, folded))
    merged: list[tuple[int, int]] = []
    for start, end in spans:
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _spans(term: Term, found: list[re.Match[str]], folded: list[str]) -> Iterator[tuple[int, int]]:
    length = len(term.words)
    needle = term.needle
    first = term.words[0]
    for index, word in enumerate(folded):
        if first not in word and first[:-1] not in word:
            continue
        if f" {' '.join(folded[index : index + length])} ".startswith(needle):
            yield found[index].start(), found[index + length - 1].end()
        elif needle in f" {_camel_case_parts(found[index][0])} ":
            yield found[index].span()


def _split(text: str) -> list[str]:
    if text.isascii():  # Gives the same words, and makes `index_text` 3 times as fast.
        return text.encode().translate(_ONLY_LETTERS_AND_DIGITS).decode().split()
    return _pattern().findall(text)


class _WordCache(dict[str, str]):
    """Caches a function of a word, which indexes familiar text 6 times as fast. `lru_cache` would keep huge words."""

    def __init__(self, function: Callable[[str], str]) -> None:
        self._function = function

    def __missing__(self, word: str) -> str:
        if len(self) > 50_000:
            self.clear()
        result = self._function(word[:_MAX_WORD])
        self[word[:_MAX_WORD]] = result
        return result


def _fold_word(word: str) -> str:
    if word.isascii():
        word = word.lower()
    else:
        plain = _LATIN_ACCENT.sub("", unicodedata.normalize("NFKD", word).casefold())
        word = "".join(_pattern().findall(unicodedata.normalize("NFC", plain)))[:_MAX_WORD] or word
    if len(word) > 3 and word[-1] == "s" and word[-2] not in "su":  # An English plural counts as its singular.
        return word[:-3] + "y" if len(word) > 4 and word.endswith("ies") else word[:-1]
    return word


def _split_camel_case(word: str) -> str:
    return " ".join(map(_fold, parts)) if len(parts := _CAMEL_CASE_BOUNDARY.split(word)) > 1 else ""


_fold = _WordCache(_fold_word).__getitem__
_camel_case_parts = _WordCache(_split_camel_case).__getitem__


@cache
def _pattern() -> re.Pattern[str]:
    # `\w` leaves out combining marks, which would cut a word of Hindi into letters.
    plane = map(chr, range(0x300, 0xFE00))
    marks = "".join(character for character in plane if unicodedata.category(character)[0] == "M")
    letter = rf"[^\W_{_UNSPACED}{_EMOJI}]"
    single = rf"(?=\w)[{_UNSPACED}][{marks}\uff9e\uff9f]*|[{_EMOJI}]"
    return re.compile(rf"{letter}+(?:[{marks}]+{letter}*)*|{single}")
