"""Short names that stand for a document's pictures while it is edited or compared."""

import hashlib
import re
from collections.abc import Callable
from typing import Any

from escalations.lib.pictures import find_pictures

_PLACEHOLDER = re.compile(r"\[picture [0-9a-f]{12}\]")


class UnknownPicture(ValueError):
    def __init__(self, placeholder: str) -> None:
        super().__init__(f"{placeholder} isn’t one of this brief’s pictures. Put it back as it was, or remove it.")


class Placeholders:
    """`shown` is the document with `[picture 3f2a9c1b7d04]` in place of each picture."""

    def __init__(self, document: Any) -> None:
        self._texts: dict[str, str] = {}
        self.shown = _map_strings(document, lambda text: _replace(text, self._remember))

    def hide(self, edited: Any) -> Any:
        """Replace the document's own pictures in another version of it. Any other picture stays."""

        def name_if_known(text: str) -> str:
            return name if (name := _name(text)) in self._texts else text

        return _map_strings(edited, lambda text: _replace(text, name_if_known))

    def restore(self, edited: Any) -> Any:
        """Put the pictures back in an edit of `shown`, exactly as they were."""

        def look_up(match: re.Match[str]) -> str:
            if match[0] not in self._texts:
                raise UnknownPicture(match[0])
            return self._texts[match[0]]

        return _map_strings(edited, lambda text: _PLACEHOLDER.sub(look_up, text))

    def _remember(self, text: str) -> str:
        name = _name(text)
        self._texts[name] = text
        return name


def _replace(text: str, name: Callable[[str], str]) -> str:
    """Text that looks like a placeholder is replaced too, so that it can't be taken for one."""
    text = _PLACEHOLDER.sub(lambda match: name(match[0]), text)
    pieces = []
    end = 0
    for found in find_pictures(text):
        pieces += [text[end : found.start], name(text[found.start : found.end])]
        end = found.end
    return "".join(pieces) + text[end:]


def _name(text: str) -> str:
    return f"[picture {hashlib.sha256(text.encode()).hexdigest()[:12]}]"


def _map_strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_strings(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
