"""Replace invisible and direction-changing characters with markers such as ⟦U+202E⟧, and back."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

from escalations.lib.json.codec import dumps

MARKER = re.compile(r"⟦U\+((?:10|[0-9A-F])?[0-9A-F]{4})⟧")

# Control, format, surrogate, private-use and unassigned code points, and separators.
_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Co", "Cn", "Zs", "Zl", "Zp"})
_OTHERS = re.compile(
    # The default-ignorable code points outside those categories. `unicodedata` lacks this property.
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef"
    # Symbols that are drawn as a blank.
    "\u2800\ufffc\U00016fe4\U0001d159"
    # The marker's own bracket and its lookalike, so that no text can pass for a marker.
    "⟦〚]"
)
_NOT_PLAIN = re.compile("[^ -~]")
_EMOJI = re.compile(
    "[\xa9\xae\u203c\u2049\u2122\u2139\u2194-\u21aa\u231a-\u23fa\u24c2\u25aa-\u27bf\u2934\u2935\u2b05-\u2b55"
    "\u3030\u303d\u3297\u3299\U0001f000-\U0001faff]"
)
_KEYCAP = re.compile("[0-9#*]\ufe0f\u20e3")
_EMOJI_STYLE = "\ufe0f"
_JOINER = "\u200d"
_NON_JOINER = "\u200c"
_VIRAMA = 9  # A canonical combining class.


def mark(text: str, *, one_line: bool = False) -> str:
    """Make every character visible. Line feeds and tabs are kept, unless the text is shown on `one_line`."""
    if text.isprintable() and not _OTHERS.search(text):  # Printable text has nothing in _CATEGORIES but spaces.
        return text
    kept = "" if one_line else "\n\t"
    invisible = {char for char in set(text) if char not in kept and char != " " and _is_invisible(char)}
    if not invisible:
        return text

    def replace(match: re.Match[str]) -> str:
        char = match[0]
        if char not in invisible or _shapes_neighbours(text, match.start()):
            return char
        return f"⟦U+{ord(char):04X}⟧"

    return _NOT_PLAIN.sub(replace, text)


def unmark(text: str) -> str:
    return MARKER.sub(lambda match: chr(int(match[1], 16)), text)


def mark_json(value: Any) -> Any:
    return _map_text(value, mark, lambda key: mark(key, one_line=True))


def unmark_json(value: Any) -> Any:
    return _map_text(value, unmark, unmark) if MARKER.search(dumps(value)) else value


def _map_text(value: Any, map_string: Callable[[str], str], map_key: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {map_key(key): _map_text(item, map_string, map_key) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_text(item, map_string, map_key) for item in value]
    return map_string(value) if isinstance(value, str) else value


def _is_invisible(char: str) -> bool:
    if unicodedata.category(char) in _CATEGORIES:
        return not _EMOJI.match(char)  # An emoji newer than Python's tables counts as unassigned.
    return bool(_OTHERS.match(char))


def _shapes_neighbours(text: str, index: int) -> bool:
    """Whether the character is part of an emoji, or of ordinary spelling in an Arabic or Indic script."""
    char = text[index]
    if index == 0 or char not in (_EMOJI_STYLE, _JOINER, _NON_JOINER):
        return False
    before = text[index - 1]
    after = text[index + 1 : index + 2]
    if char == _EMOJI_STYLE:
        return bool(_EMOJI.match(before) or _KEYCAP.match(text, index - 1))
    if unicodedata.combining(before) == _VIRAMA:
        return after.isalpha() and not after.isascii()
    if char == _NON_JOINER:
        return _has_arabic_form(before, "INITIAL") and _has_arabic_form(after, "FINAL")
    if before == _EMOJI_STYLE and index > 1:
        before = text[index - 2]
    return bool(_EMOJI.match(before) and _EMOJI.match(after))


def _has_arabic_form(char: str, form: str) -> bool:
    """A letter with an initial form joins the next one, and a letter with a final form joins the previous one."""
    if not char:
        return False
    try:
        unicodedata.lookup(f"{unicodedata.name(char, '')} {form} FORM")
    except KeyError:
        return False
    return True
