"""Read a list whose unusable items get a warning and go to `extra`, while the others are kept."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, TypeVar

from escalations.lib.exceptions import pointer_to
from escalations.lib.json.codec import as_text
from escalations.lib.json.fields import Fields
from escalations.lib.json.keys import fold_key
from escalations.lib.redaction import mask_echoes, redact_text
from escalations.lib.text import clip, printable

MAX_ITEMS = 100
MAX_LABEL = 200
_MAX_UNUSABLE = 100  # After this many, the rest of a list isn't read.
_MAX_RESPELLED = 100  # An item's later keys must be spelled exactly.

_Parsed = TypeVar("_Parsed")


class Unusable(Exception):
    """The message follows the item's name in a warning."""


class Item:
    """An object's values by their known names. Whatever isn't taken stays in `unread`."""

    def __init__(self, value: Any) -> None:
        self.value = value
        self.unread: dict[str, Any] = {}
        if isinstance(value, dict):
            self.unread = {key: each for key, each in value.items() if each is not None}

    def take(self, *names: str) -> Any:
        """Remove and return the value of the first of these names that was sent, in any letter case."""
        keys = {fold_key(key): key for key in islice(self.unread, _MAX_RESPELLED)}
        for name in names:
            if key := (name if name in self.unread else keys.get(fold_key(name))):
                return self.unread.pop(key)
        return None

    def take_label(self, *names: str, secrets: Sequence[str]) -> str:
        """Take one masked line. A value that doesn't fit also stays unread."""
        value = self.take(*names)
        if value is None:
            return ""
        if isinstance(value, dict | list | bool):
            self.unread[names[0]] = value
            return ""
        # Masked before it is cut, and again on one line, where a name can end up beside its value.
        label = mask(printable(mask(as_text(value), secrets)[: MAX_LABEL * 10]), secrets)
        if len(label) > MAX_LABEL:
            self.unread[names[0]] = value
        return clip(label, MAX_LABEL)


def mask(text: str, secrets: Sequence[str]) -> str:
    return str(mask_echoes(redact_text(text), secrets))


def parse_items(
    fields: Fields,
    name: str,
    value: Any,
    parse: Callable[[Item], _Parsed],
    *,
    room: int,
    mask_kept: Callable[[list[Any]], list[Any]] = list,
) -> list[_Parsed]:
    """A single item stands for a list of one."""
    if value is None:
        return []
    sent_as = fields.respelled.get(pointer_to(fields.pointer, name), name)
    is_list = isinstance(value, list)
    items = value if is_list else [value]
    parsed: list[_Parsed] = []
    kept: list[Any] = []
    for index, each in enumerate(items):
        if each is None:
            continue
        if len(parsed) == room or len(kept) == _MAX_UNUSABLE:
            cause = f"the limit is {MAX_ITEMS} in a report" if len(parsed) == room else "too many are unusable"
            fields.warn(sent_as, f"has {len(items) - index:,} more items, but {cause}; they are kept in `extra`")
            kept += items[index:]
            break
        label = f"{sent_as}/{index}" if is_list else sent_as
        item = Item(each)
        try:
            parsed.append(parse(item))
        except Unusable as problem:
            fields.warn(label, f"{problem}; it is kept in `extra`")
            kept.append(each)
            continue
        if item.unread:
            keys = clip(", ".join(f"`{redact_text(key)}`" for key in list(item.unread)[:5]), 200)
            fields.warn(label, f"was stored, and its unknown, unusable or truncated values are kept in `extra`: {keys}")
            kept.append(item.unread)
    if kept:
        kept = mask_kept(kept)
        fields.keep(sent_as, kept if is_list else kept[0])
    return parsed
