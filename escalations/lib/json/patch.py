"""JSON merge patch, RFC 7396."""

from typing import Any

from escalations.lib.json.codec import canonical


def merge_patch(target: Any, patch: Any) -> Any:
    """Return a patched copy. Existing keys keep their order."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge_patch(merged.get(key), value)
    return merged


def patch_between(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """The patch that turns `old` into `new`. A patch can't set a key to null: it removes the key."""
    patch: dict[str, Any] = {key: None for key in old if key not in new}
    for key, value in new.items():
        if key in old and canonical(old[key]) == canonical(value):
            continue
        both_objects = isinstance(value, dict) and isinstance(old.get(key), dict)
        patch[key] = patch_between(old[key], value) if both_objects else value
    return patch
