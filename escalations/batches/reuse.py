"""Put an earlier batch's secrets back into a decision that was edited from its masked copy."""

from typing import Any

from escalations.lib.exceptions import pointer_to
from escalations.lib.json.codec import canonical
from escalations.lib.redaction import MASK, UntraceableMask, restore_masked


def restore_value(edited: Any, masked: Any, original: Any) -> Any:
    """Restore a message, a result or a list of constraints."""
    if canonical(masked) == canonical(original):
        return edited
    return original if canonical(edited) == canonical(masked) else restore_masked(edited, original)


def restore_patch(edited: Any, masked: Any, original: Any, pointer: str = "") -> Any:
    """Restore a patch's unedited values.

    `restore_masked` won't do: a patch is masked as part of a brief, and its other masks stand for a task's own secrets.
    """
    if canonical(masked) == canonical(original):
        return edited
    if canonical(edited) == canonical(masked):
        return original
    if isinstance(edited, dict) and isinstance(masked, dict) and masked.keys() == original.keys():
        return {
            key: restore_patch(value, masked.get(key), original.get(key), pointer_to(pointer, key))
            for key, value in edited.items()
        }
    if MASK in canonical(edited):
        raise UntraceableMask(pointer)
    return edited
