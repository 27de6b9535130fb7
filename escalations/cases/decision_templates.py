"""One choice for many escalations, as a batch or a rule holds it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from escalations.cases.decisions import DecisionInput
from escalations.lib.json import codec
from escalations.lib.json.patch import merge_patch, patch_between
from escalations.lib.redaction import MASK, redact
from escalations.lib.redaction.text import hidden_parts, redact_text

Brief = dict[str, Any]


@dataclass(frozen=True, slots=True)
class DecisionTemplate:
    decision: DecisionInput
    """Never with a whole brief. A mask in its patch stands for each task's own secret."""
    additions: dict[str, list[Any]] = field(default_factory=dict)
    """Items for the end of a brief's lists, such as `constraints`: a patch could only replace each task's own."""

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "DecisionTemplate":
        return cls(DecisionInput(**stored["choice"]), stored["additions"])

    def to_json(self) -> dict[str, Any]:
        names = ("action", "message", "note", "result", "has_result", "patch", "handoff")
        return {"choice": {name: getattr(self.decision, name) for name in names}, "additions": self.additions}

    @property
    def amends(self) -> bool:
        return bool(self.decision.patch or self.additions)

    @property
    def gist(self) -> str:
        """Equal for choices that do the same. Their wording counts only where it is the answer."""
        decision = self.decision
        words = decision.message.strip() if decision.action == "resolve" and decision.result is None else ""
        parts = [decision.action, decision.patch or {}, self.additions, decision.result, decision.handoff, words]
        return codec.digest(codec.canonical(parts))

    def for_brief(self, brief: Brief) -> DecisionInput:
        if not self.additions:
            return self.decision
        patch = dict(self.decision.patch or {})
        patched = merge_patch(redact(brief), patch)
        for key, items in self.additions.items():
            own = patched.get(key) or []
            own = own if isinstance(own, list) else [own]
            if missing := [item for item in items if item not in own]:
                patch[key] = [*own, *missing]
        return replace(self.decision, patch=patch)

    def masked(self, brief: Brief) -> "DecisionTemplate":
        """For pages. Some secrets are known only by their neighbours, so it is masked as a part of this brief."""
        decision, patch = self.decision, self.decision.patch
        if patch:
            patch = redact(_cut_like(patch, redact(merge_patch(brief, patch))))
        words: dict[str, Any] = {"message": redact_text(decision.message), "note": redact_text(decision.note)}
        masked = replace(
            decision, **words, result=redact(decision.result), handoff=redact(decision.handoff), patch=patch
        )
        return DecisionTemplate(masked, redact(self.additions))

    def exposes_a_secret(self, masked: "DecisionTemplate", amended: Brief) -> bool:
        """Whether something that is masked in this choice would be readable in a brief that it has amended."""
        carried = set(_secrets(self.decision.patch, masked.decision.patch)) - {MASK}
        return bool(carried and carried - set(_secrets(amended, redact(amended))))


def template_from_amendment(decision: DecisionInput, old: Brief, new: Brief | None) -> DecisionTemplate:
    """What a decision that turned the brief `old` into `new` means for other tasks.

    A secret that the operator typed is carried. One that the task brought is not: it becomes a mask.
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


def _cut_like(patch: Any, whole: Any) -> Any:
    if isinstance(patch, dict) and isinstance(whole, dict):
        return {key: _cut_like(value, whole.get(key, MASK)) for key, value in patch.items()}
    return None if patch is None else whole


def _secrets(value: Any, masked: Any) -> Iterator[str]:
    """What the masks in `shown` stand for."""
    if isinstance(value, dict) and isinstance(masked, dict):
        for item, masked_item in zip([*value, *value.values()], [*masked, *masked.values()], strict=False):
            yield from _secrets(item, masked_item)
    elif isinstance(value, list) and isinstance(masked, list):
        for item, masked_item in zip(value, masked, strict=False):
            yield from _secrets(item, masked_item)
    elif value != masked:
        yield from [codec.as_text(value)] if masked == MASK else hidden_parts(codec.as_text(value))


def _mask_only(secrets: set[str], value: Any, masked: Any) -> Any:
    """`value` with just these of its secrets masked."""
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
    parts = (MASK if part in secrets else part for part in hidden_parts(text))
    return first + "".join(part + gap for part, gap in zip(parts, gaps, strict=True))
