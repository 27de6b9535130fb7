"""The edits between two JSON objects, to apply to a third."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from escalations.lib.json.codec import canonical
from escalations.lib.json.diff import ABSENT


@dataclass(frozen=True, slots=True)
class Edit:
    """A value that was added, changed or removed. A missing value is `ABSENT`."""

    path: tuple[str, ...]
    old: Any
    new: Any

    @property
    def appended(self) -> list[Any]:
        """The items added to the end of a list, if that is the whole edit."""
        old = [] if self.old is ABSENT else self.old
        if isinstance(old, list) and isinstance(self.new, list) and is_same(old, self.new[: len(old)]):
            return self.new[len(old) :]
        return []

    @property
    def value(self) -> Any:
        """What the edit writes."""
        return self.appended or self.new

    def conflicts_with(self, document: dict[str, Any]) -> bool:
        """Whether applying the edit would overwrite a value that it was not made for."""
        parents = (get_value(document, self.path[:length]) for length in range(len(self.path)))
        if not all(parent is ABSENT or isinstance(parent, dict) for parent in parents):
            return True
        current = get_value(document, self.path)
        if self.appended and (current is ABSENT or isinstance(current, list)):
            return False
        return not is_same(current, self.old) and not is_same(current, self.new)

    def apply(self, document: dict[str, Any]) -> dict[str, Any]:
        """Return an edited copy."""
        current = get_value(document, self.path)
        if self.appended and (current is ABSENT or isinstance(current, list)):
            items = current if isinstance(current, list) else []
            known = set(map(canonical, items))
            return _set(document, self.path, items + [item for item in self.appended if canonical(item) not in known])
        return document if is_same(current, self.new) else _set(document, self.path, self.new)


def find_edits(old: Any, new: Any, path: tuple[str, ...] = ()) -> Iterator[Edit]:
    """Objects are compared by key, and lists whole."""
    if isinstance(new, dict) and (isinstance(old, dict) or (old is ABSENT and new)):
        old = {} if old is ABSENT else old
        for key in old | new:
            yield from find_edits(old.get(key, ABSENT), new.get(key, ABSENT), (*path, key))
    elif not is_same(old, new):
        yield Edit(path, old, new)


def get_value(document: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        document = document.get(key, ABSENT) if isinstance(document, dict) else ABSENT
    return document


def is_same(first: Any, second: Any) -> bool:
    return first is second or (first is not ABSENT and second is not ABSENT and canonical(first) == canonical(second))


def _set(document: Any, path: tuple[str, ...], value: Any) -> dict[str, Any]:
    copy = dict(document) if isinstance(document, dict) else {}
    copy[path[0]] = _set(copy.get(path[0]), path[1:], value) if path[1:] else value
    return {key: item for key, item in copy.items() if item is not ABSENT}
