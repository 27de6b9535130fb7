"""Parse a report's `approvers` and `approvals_required`.

Neither causes a 422. A restriction that can't be read lets nobody approve, until an admin names approvers.
"""

import re
from dataclasses import dataclass
from typing import Any

from escalations.lib.json.fields import Fields, parse_number

MAX_APPROVERS = 100
_NOBODY = "so nobody may approve until an admin names approvers"


@dataclass(frozen=True, slots=True)
class ApproverRequest:
    names: tuple[str, ...] | None = None  # None if any operator may approve.
    required: int = 1
    sent_names: Any = None  # As they were sent, for `extra`.


def parse_approvers(fields: Fields, kind: str) -> ApproverRequest:
    if kind != "approval":
        for name in ("approvers", "approvals_required"):
            if fields.get(name) is not None:
                fields.ignore(name, "applies only to an approval")
        return ApproverRequest()
    names = _parse_names(fields)
    required = _parse_count(fields)
    return ApproverRequest(()) if required is None else ApproverRequest(names, required, fields.get("approvers"))


def split_names(text: str) -> list[str]:
    """A user name has no spaces, commas or semicolons."""
    return re.findall(r"[^\s,;]+", text)


def _parse_names(fields: Fields) -> tuple[str, ...] | None:
    value = fields.get("approvers")
    if value is None:
        return None
    items = value if isinstance(value, list) else [value]
    if len(items) <= MAX_APPROVERS * 10 and all(map(_is_name, items)):
        # A list's item is one name: splitting "Ana Lee" could name two other people.
        found = [str(item).strip() for item in items] if isinstance(value, list) else split_names(str(value))
        names = tuple(dict.fromkeys(filter(None, found)))
        if 0 < len(names) <= MAX_APPROVERS:
            return names
    fields.ignore("approvers", f"must list 1 to {MAX_APPROVERS} user names, {_NOBODY}")
    return ()


def _is_name(value: Any) -> bool:
    return isinstance(value, str | int) and not isinstance(value, bool)


def _parse_count(fields: Fields) -> int | None:
    """None if it is unusable, and may have meant more than one."""
    value = fields.get("approvals_required")
    if value is None:
        return 1
    number = parse_number(value)
    if number is not None and number.is_integer() and 1 <= number <= MAX_APPROVERS:
        return int(number)
    rule = f"must be a whole number from 1 to {MAX_APPROVERS}"
    if isinstance(value, bool) or number == 0:
        fields.ignore("approvals_required", f"{rule}, and was read as 1")
        return 1
    fields.ignore("approvals_required", f"{rule}, {_NOBODY}")
    return None
