"""Find what a value says about another task, so that it isn't copied to this one by mistake."""

import re
from collections.abc import Iterator
from typing import Any

from escalations.lib.json.codec import as_text

# Numbers; and ids, email addresses and names.
_TOKENS = (re.compile(r"\d{2,}"), re.compile(r"[\w.+-]{1,64}@[\w.-]{1,255}\w|\b(?=\w*\d)\w{3,}|\b[A-Z]\w{2,}"))
_VALUE_LENGTHS = range(3, 200)  # Anything shorter matches by chance.
_MAX_VALUES = 500


class OtherTask:
    """What another task's brief has that ours doesn't."""

    def __init__(self, theirs: dict[str, Any], ours: dict[str, Any]) -> None:
        self._their_text = "\n".join(_texts(theirs))
        self._our_text = "\n".join(_texts(ours))
        self._tokens = _tokens(self._their_text) - _tokens(self._our_text)
        self._values = [text for text in _short_values(theirs) if not _contains(self._our_text, text)]

    def find_mention(self, value: Any) -> str:
        """Return a part of the value that only the other task's brief has, or ""."""
        text = "\n".join(_texts(value))
        found = self._tokens & _tokens(text)
        found.update(each for each in self._values if _contains(text, each))
        found.update(
            each
            for each in _short_values(value)
            if _contains(self._their_text, each) and not _contains(self._our_text, each)
        )
        return min(found, default="")


def _texts(value: Any, *, with_keys: bool = True) -> Iterator[str]:
    if isinstance(value, dict):
        value = [*(value if with_keys else ()), *value.values()]
    if isinstance(value, list):
        for item in value:
            yield from _texts(item, with_keys=with_keys)
    elif value is not None and not isinstance(value, bool):
        yield as_text(value)


def _short_values(value: Any) -> list[str]:
    return [text for text in _texts(value, with_keys=False) if len(text) in _VALUE_LENGTHS][:_MAX_VALUES]


def _tokens(text: str) -> set[str]:
    return {token for pattern in _TOKENS for token in pattern.findall(text)}


def _contains(text: str, words: str) -> bool:
    return words in text and re.search(rf"(?<!\w){re.escape(words)}(?!\w)", text) is not None
