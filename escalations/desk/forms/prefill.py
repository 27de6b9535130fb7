"""Initial values for a decision form, from an earlier decision or the advisor's suggestion."""

from typing import Any
from urllib.parse import urlencode

from django.http import QueryDict

from escalations.cases.bookkeeping import without_bookkeeping
from escalations.desk.forms.decision import Prefill, Withheld
from escalations.desk.forms.task_identity import OtherTask
from escalations.desk.queries.precedents import amendment
from escalations.lib.json.codec import as_text
from escalations.lib.json.diff import ABSENT
from escalations.lib.json.edits import Edit, get_value, is_same
from escalations.lib.redaction import MASK, redact, redact_text
from escalations.lib.text import clip
from escalations.models import Escalation
from escalations.transcripts.values import as_list

_SECRET = "A secret is never copied. Enter it again if this task needs it."


def from_suggestion(brief: dict[str, Any], query: QueryDict) -> Prefill:
    amended = None
    if constraint := " ".join(query.get("constraint", "").split()):
        amended = redact(brief)
        amended = amended | {"constraints": [*as_list(amended.get("constraints") or []), constraint]}
    return Prefill(query.get("action", ""), query.get("message", ""), brief=amended)


def from_decision(brief: dict[str, Any], earlier: Escalation, picked: list[str]) -> Prefill:
    """Copy an earlier decision to a task with this brief. What belongs to the earlier task is copied only if picked."""
    return _Copier(brief, earlier, picked).copy()


class _Copier:
    def __init__(self, brief: dict[str, Any], earlier: Escalation, picked: list[str]) -> None:
        self.brief = brief
        self.earlier = earlier
        self.decision = earlier.decision
        self.picked = picked
        self.withheld: list[Withheld] = []
        theirs = without_bookkeeping(redact(self.decision.base_brief.content))
        self.other_task = OtherTask(theirs, without_bookkeeping(redact(brief)))

    def copy(self) -> Prefill:
        decision = self.decision
        message = self._copy_message()
        result = self._copy_value("result", decision.result)
        handoff = decision.handoff and decision.handoff | {
            "payload": self._copy_value("payload", decision.handoff.get("payload"))
        }
        brief = self._copy_amendment(decision.brief.content) if decision.brief else None
        return Prefill(decision.action, message, result, brief, handoff, tuple(self.withheld))

    def _copy_message(self) -> str:
        """A mask is copied with the rest: it is in plain view, where the operator can type over it."""
        message = redact_text(self.decision.message)
        if not self._accept("message", "The message", message.replace(MASK, "…"), self._names_other_task(message)):
            return ""
        if MASK in message:
            self.withheld.append(Withheld("The secret in the message", MASK, _SECRET))
        return message

    def _copy_value(self, name: str, value: Any) -> Any:
        masked = redact(value)
        return masked if self._accept(name, f"The {name}", masked, self._names_other_task(masked)) else None

    def _copy_amendment(self, amended: dict[str, Any]) -> dict[str, Any]:
        base = self.decision.base_brief.content
        masked_base = redact(base)
        masked_amended = redact(amended)
        masked_brief: dict[str, Any] = redact(self.brief)
        brief = masked_brief
        for index, edit in enumerate(amendment(base, amended)):
            masked = Edit(edit.path, get_value(masked_base, edit.path), get_value(masked_amended, edit.path))
            value = masked.value if is_same(masked.value, edit.value) else MASK
            reason = self._names_other_task(value, dict.fromkeys(edit.path))
            if edit.conflicts_with(self.brief):
                current = get_value(masked_brief, edit.path)
                reason = f"That task had {_describe(masked.old)} here, and this one has {_describe(current)}."
            elif edit.path[:2] == ("context", "_salvaged"):
                reason = "It is work salvaged from that task."
            if self._accept(str(index), redact(".".join(edit.path)), value, reason):
                brief = masked.apply(brief)
        return brief

    def _accept(self, key: str, name: str, value: Any, reason: str) -> bool:
        """Return whether to copy a masked value, and list it as withheld if not."""
        shown = "(removed)" if value is ABSENT else value
        if MASK in as_text(shown):
            self.withheld.append(Withheld(name, shown, _SECRET))
        elif reason and key not in self.picked:
            query = urlencode({"from": self.earlier.public_id, "pick": [*self.picked, key]}, doseq=True)
            self.withheld.append(Withheld(name, shown, reason, query))
        else:
            return True
        return False

    def _names_other_task(self, *values: Any) -> str:
        found = self.other_task.find_mention([value for value in values if value is not ABSENT])
        return f"It mentions {_describe(found)}, which only that task’s brief has." if found else ""


def _describe(value: Any) -> str:
    return "nothing" if value is ABSENT else f"“{clip(as_text(value), 80)}”"
