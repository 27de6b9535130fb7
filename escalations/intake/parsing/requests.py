"""Reads what an escalation asks for, and the decision that falls at its deadline."""

from dataclasses import dataclass
from typing import Any

from escalations.cases.decisions import ACTIONS, Choice, check_choice
from escalations.lib.exceptions import Fault, Invalid
from escalations.lib.json import result_schemas
from escalations.lib.json.fields import Fields
from escalations.lib.text import storable

KINDS = ("failure", "question", "approval")
ASK_FIELDS = frozenset(("attempts", "kind", "question", "allowed_actions", "editable", "result_schema"))
DEADLINE_MESSAGE = "Nobody decided before the deadline."
MAX_TIMEOUT_SECONDS = 10 * 366 * 24 * 3600
_MAX_LISTED = 50


@dataclass(frozen=True, slots=True)
class Ask:
    kind: str = "failure"
    allowed_actions: tuple[str, ...] = ACTIONS
    editable: bool = True
    result_schema: Any = None


def read_ask(fields: Fields, brief: Fields) -> Ask:
    kind = fields.word("kind", KINDS) or "failure"
    if kind == "approval":
        call = brief.get("call")
        if not (isinstance(call, dict) and isinstance(call.get("name"), str) and call["name"].strip()):
            brief.refuse("call", 'is required for an approval, as {"name": "…", "args": {…}}')
    schema = fields.get("result_schema")
    if schema is not None and (problem := result_schemas.problem_with(schema)):
        fields.refuse("result_schema", problem)
        schema = None
    return Ask(kind, _read_allowed_actions(fields), fields.boolean("editable") is not False, schema)


def read_deadline(fields: Fields, ask: Ask) -> tuple[float | None, dict[str, Any] | None]:
    """The seconds to wait, and the decision that falls then."""
    seconds = fields.number("timeout_seconds", 0, MAX_TIMEOUT_SECONDS)
    if seconds == 0:
        fields.refuse("timeout_seconds", "must be more than 0; leave it out for no deadline")
    fallback = fields.object("on_timeout", bare="action")
    choice = _read_fallback(fallback, ask) if fallback else Choice("abort", DEADLINE_MESSAGE)
    if seconds is None:
        if fallback:
            fields.warn("on_timeout", "has no effect without `timeout_seconds`")
        return None, None
    return seconds, {"action": choice.action, "message": choice.message, "result": choice.result}


def _read_allowed_actions(fields: Fields) -> tuple[str, ...]:
    listed = fields.array("allowed_actions")
    if listed is None:
        return ACTIONS
    if len(listed) > _MAX_LISTED:
        fields.refuse("allowed_actions", f"has {len(listed):,} items, and the actions are: {', '.join(ACTIONS)}")
        return ACTIONS
    by_index = Fields({str(index): item for index, item in enumerate(listed)}, "/allowed_actions", fields)
    allowed = {by_index.word(index, ACTIONS) for index in by_index.values} | {"abort"}
    return tuple(action for action in ACTIONS if action in allowed)


def _read_fallback(fields: Fields, ask: Ask) -> Choice:
    # Only a person ever approves, so an approval's deadline can only reject.
    action = fields.word("action", ("abort",) if ask.kind == "approval" else ("abort", "resolve")) or "abort"
    message = storable(fields.text("message") or "")
    if action == "abort":
        return Choice(action, message if message.strip() else DEADLINE_MESSAGE)
    choice = Choice(action, message, result=fields.get("result"), has_result="result" in fields.values)
    try:
        check_choice(choice, ask.allowed_actions, ask.result_schema)
    except Invalid as invalid:
        fields.faults.extend(Fault(fields.pointer + fault.pointer, fault.detail) for fault in invalid.faults)
    return choice
