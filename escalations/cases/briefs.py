from collections.abc import Mapping
from itertools import islice
from typing import Any

from escalations.lib.exceptions import Invalid
from escalations.lib.json import diff
from escalations.lib.json.codec import as_text, canonical, dumps
from escalations.lib.json.fields import Fields, parse_number
from escalations.lib.json.patch import merge_patch
from escalations.lib.placeholders import Placeholders
from escalations.lib.redaction import CommandView, UntraceableMask, changes_secret, redact, restore_masked

LOCKED_KEYS = ("goal_anchor", "brief_id")
NEEDS_GOAL = "is required, or else a `goal`"
# How many of a call's arguments, or of the items in one, a page shows before it folds the rest.
MAX_UNFOLDED = 30
_MAX_CHANGES = 1_000


def get_goal(brief: Mapping[str, Any]) -> str:
    goals = (as_text(brief[key]).strip() for key in ("task", "goal") if brief.get(key))
    return next(filter(None, goals), "")


def get_call(brief: Mapping[str, Any]) -> dict[str, Any] | None:
    """Return the tool call that the brief describes, if any. An erased approval has none."""
    call = brief.get("call")
    return call if isinstance(call, dict) and isinstance(call.get("name"), str) else None


def is_same_call(old: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    return canonical(get_call(old)) == canonical(get_call(new))


def mask_for_page(brief: dict[str, Any]) -> dict[str, Any]:
    """Mask a brief, but show the commands in its call's masked values."""
    masked: dict[str, Any] = redact(brief)
    call = get_call(brief)
    return masked | {"call": CommandView(call).shown} if call else masked


def masked_diff(old: dict[str, Any], new: dict[str, Any], limit: int) -> dict[str, Any]:
    """The changes between two masked briefs, split after `limit`, and whether the masks hide a change."""
    if canonical(old) == canonical(new):
        return {"changes": [], "more_changes": [], "secret_changed": False}
    before = Placeholders(mask_for_page(old)).shown
    after = Placeholders(mask_for_page(new)).shown
    masked = list(islice(diff.changes(before, after), _MAX_CHANGES + 1))
    if len(masked) > _MAX_CHANGES:  # Too many to list, so compare the briefs as two texts.
        masked = list(diff.changes(dumps(before), dumps(after)))
    return {"changes": masked[:limit], "more_changes": masked[limit:], "secret_changed": changes_secret(old, new)}


def amend(
    original: dict[str, Any],
    *,
    brief: dict[str, Any] | None = None,
    patch: dict[str, Any] | None = None,
    editable: bool = True,
    approval: bool = False,
) -> dict[str, Any]:
    """Return the brief for a resubmit. The editor saw it masked, so its secrets are restored."""
    pointer = "/brief" if patch is None else "/patch"
    if patch is not None:
        brief = merge_patch(redact(original), patch)
    if brief is None:
        return _reset_retries(original)
    try:
        amended = _reset_retries(restore_masked(brief, original))
    except UntraceableMask as error:
        raise Invalid.at(pointer + error.pointer, str(error)) from None
    _check_amendment(_reset_retries(original), amended, pointer, editable=editable, approval=approval)
    return amended


def _reset_retries(brief: dict[str, Any]) -> dict[str, Any]:
    return brief | {"retry_count": 0} if "retry_count" in brief else brief


def _check_amendment(old: dict[str, Any], new: dict[str, Any], pointer: str, *, editable: bool, approval: bool) -> None:
    if not editable and canonical(old) != canonical(new):
        raise Invalid.at(pointer, "The agent forbids amending this brief. It can only go back unchanged.")
    for key in LOCKED_KEYS:
        if canonical(old.get(key)) != canonical(new.get(key)):
            raise Invalid.at(f"{pointer}/{key}", f"The brief's `{key}` can't be changed or removed.")
    if not get_goal(new):
        raise Invalid.at(f"{pointer}/task", f"The brief's `task` {NEEDS_GOAL}.")
    if approval:
        without_args = {"call": {"args": None}}
        if canonical(merge_patch(old, without_args)) != canonical(merge_patch(new, without_args)):
            raise Invalid.at(pointer, "In an approval only `call.args` can be edited.")
        if isinstance(old["call"].get("args"), dict) and not isinstance(new["call"].get("args"), dict):
            raise Invalid.at(f"{pointer}/call/args", "The call's `args` must stay an object.")


def parse_count(brief: Fields, name: str, default: int) -> int:
    if brief.get(name) is None:
        return default
    number = parse_number(brief.get(name))
    if number is not None and number >= 0 and number.is_integer():
        return min(int(number), 10**9)
    brief.warn(name, f"is not a whole number of 0 or more, and was read as {default}")
    return default
