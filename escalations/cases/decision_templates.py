from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from escalations.cases.decisions import DecisionInput
from escalations.lib.json import codec
from escalations.lib.json.patch import merge_patch, patch_between
from escalations.lib.redaction import MASK, redact
from escalations.lib.redaction.text import masked_parts, redact_text

Brief = dict[str, Any]


@dataclass(frozen=True, slots=True)
class DecisionTemplate:
    """One decision for many escalations, in a batch or a rule."""

    # Never has a whole brief. A mask in its patch stands for each task's own secret.
    decision: DecisionInput
    # Items to append to a brief's lists, such as `constraints`, which a patch could only replace.
    additions: dict[str, list[Any]] = field(default_factory=dict)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "DecisionTemplate":
        # "choice" is the released name of the decision in stored templates.
        return cls(DecisionInput(**stored["choice"]), stored["additions"])

    def to_json(self) -> dict[str, Any]:
        names = ("action", "message", "note", "result", "has_result", "patch", "handoff")
        return {"choice": {name: getattr(self.decision, name) for name in names}, "additions": self.additions}

    @property
    def amends(self) -> bool:
        return bool(self.decision.patch or self.additions)

    @property
    def gist(self) -> str:
        """A digest of the template's effect. The message counts only if it is the result."""
        decision = self.decision
        message = decision.message.strip() if decision.action == "resolve" and decision.result is None else ""
        parts = [decision.action, decision.patch or {}, self.additions, decision.result, decision.handoff, message]
        return codec.digest(codec.canonical(parts))

    def for_brief(self, brief: Brief) -> DecisionInput:
        if not self.additions:
            return self.decision
        patch = dict(self.decision.patch or {})
        patched = merge_patch(redact(brief), patch)
        for key, items in self.additions.items():
            existing = patched.get(key) or []
            existing = existing if isinstance(existing, list) else [existing]
            if missing := [item for item in items if item not in existing]:
                patch[key] = [*existing, *missing]
        return replace(self.decision, patch=patch)

    def masked(self, brief: Brief) -> "DecisionTemplate":
        """Mask the template for display, as part of `brief`: some secrets are recognised only in context."""
        decision = self.decision
        patch = decision.patch
        if patch:
            patch = redact(_pick_keys(patch, redact(merge_patch(brief, patch))))
        masked = replace(
            decision,
            message=redact_text(decision.message),
            note=redact_text(decision.note),
            result=redact(decision.result),
            handoff=redact(decision.handoff),
            patch=patch,
        )
        return DecisionTemplate(masked, redact(self.additions))

    def exposes_secret(self, masked: "DecisionTemplate", amended: Brief) -> bool:
        """Whether a secret that is masked in the template would be readable in the amended brief."""
        carried = set(_secrets(self.decision.patch, masked.decision.patch)) - {MASK}
        return bool(carried and carried - set(_secrets(amended, redact(amended))))


def template_from_amendment(decision: DecisionInput, old: Brief, new: Brief | None) -> DecisionTemplate:
    """Generalise a decision that amended the brief `old` to `new`.

    Secrets that the operator typed are kept. The task's own secrets become masks.
    """
    if new is None:
        return DecisionTemplate(decision)
    patch = patch_between(old, new)
    patch.pop("retry_count", None)
    patch = _mask_only(set(_secrets(old, redact(old))), patch, redact(new)) if patch else {}
    additions = {}
    for key, items in list(patch.items()):
        before = old.get(key, [])
        if isinstance(items, list) and isinstance(before, list) and _extends(new[key], before):
            additions[key] = patch.pop(key)[len(before) :]
    return DecisionTemplate(replace(decision, patch=patch or None), additions)


def _extends(items: list[Any], before: list[Any]) -> bool:
    return len(items) > len(before) and codec.canonical(items[: len(before)]) == codec.canonical(before)


def _pick_keys(patch: Any, whole: Any) -> Any:
    if isinstance(patch, dict) and isinstance(whole, dict):
        return {key: _pick_keys(value, whole.get(key, MASK)) for key, value in patch.items()}
    return None if patch is None else whole


def _secrets(value: Any, masked: Any) -> Iterator[str]:
    """Yield the secrets that are hidden in `masked`."""
    if isinstance(value, dict) and isinstance(masked, dict):
        for item, masked_item in zip([*value, *value.values()], [*masked, *masked.values()], strict=False):
            yield from _secrets(item, masked_item)
    elif isinstance(value, list) and isinstance(masked, list):
        for item, masked_item in zip(value, masked, strict=False):
            yield from _secrets(item, masked_item)
    elif value != masked:
        yield from [codec.as_text(value)] if masked == MASK else masked_parts(codec.as_text(value))


def _mask_only(secrets: set[str], value: Any, masked: Any) -> Any:
    """Mask only the given secrets in `value`."""
    if isinstance(value, dict) and isinstance(masked, dict):
        return {
            _mask_in_text(secrets, key): _mask_only(secrets, item, masked[key] if key in masked else redact(item))
            for key, item in value.items()
        }
    if isinstance(value, list) and isinstance(masked, list):
        return [_mask_only(secrets, item, masked_item) for item, masked_item in zip(value, masked, strict=True)]
    if value is None or value == masked:
        return value
    if masked == MASK and codec.as_text(value) in secrets:
        return MASK
    return _mask_in_text(secrets, value) if isinstance(value, str) else value


def _mask_in_text(secrets: set[str], text: str) -> str:
    first, *gaps = redact_text(text).split(MASK)
    parts = (MASK if part in secrets else part for part in masked_parts(text))
    return first + "".join(part + gap for part, gap in zip(parts, gaps, strict=True))
