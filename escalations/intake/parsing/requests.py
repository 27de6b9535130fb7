"""Parse what an escalation asks for, and its deadline."""

from dataclasses import dataclass, field
from typing import Any

from escalations.approvals.parsing import ApproverRequest, parse_approvers
from escalations.cases.decisions import ACTIONS, DecisionInput, check_decision
from escalations.intake import schemas
from escalations.intake.parsing.spellings import read_keys
from escalations.lib.exceptions import InputError, Invalid
from escalations.lib.json import result_schemas
from escalations.lib.json.fields import Fields
from escalations.lib.text import storable
from escalations.models import Kind

DEADLINE_MESSAGE = "Nobody decided before the deadline."
MAX_TIMEOUT_SECONDS = 10 * 366 * 24 * 3600
_MAX_ACTIONS = 50


@dataclass(frozen=True, slots=True)
class DecisionRequest:
    kind: str = "failure"
    allowed_actions: tuple[str, ...] = ACTIONS
    editable: bool = True
    result_schema: Any = None
    approvers: ApproverRequest = field(default_factory=ApproverRequest)


def parse_request(fields: Fields, brief: Fields) -> DecisionRequest:
    kind = fields.choice("kind", Kind.values) or "failure"
    if kind == "approval":
        call = brief.get("call")
        if not (isinstance(call, dict) and isinstance(call.get("name"), str) and call["name"].strip()):
            if fields.is_respelled("kind"):
                fields.ignore("kind", "can't be `approval` without `brief.call`")
                kind = "failure"
            else:
                brief.add_error("call", 'is required for an approval, as {"name": "…", "args": {…}}')
    schema = fields.get("result_schema")
    if schema is not None and (error := result_schemas.schema_error(schema)):
        fields.add_error("result_schema", error)
        schema = None
    allowed_actions = _parse_allowed_actions(fields)
    editable = fields.boolean("editable") is not False
    return DecisionRequest(kind, allowed_actions, editable, schema, parse_approvers(fields, kind))


def parse_deadline(fields: Fields, request: DecisionRequest) -> tuple[float | None, dict[str, Any] | None]:
    """Return the timeout in seconds, and the decision to apply when it expires."""
    seconds = fields.number("timeout_seconds", 0, MAX_TIMEOUT_SECONDS)
    if seconds == 0:
        fields.add_error("timeout_seconds", "must be more than 0; leave it out for no deadline")
        seconds = None
    fallback = fields.object("on_timeout", bare="action")
    if fallback:
        read_keys(fallback, schemas.Fallback.model_fields)
        # Its validity depends on these fields too.
        fallback.is_lenient |= any(map(fields.is_respelled, ("kind", "allowed_actions", "result_schema")))
    decision = _parse_fallback(fallback, request) if fallback else DecisionInput("abort", DEADLINE_MESSAGE)
    if seconds is None:
        if fallback:
            fields.warn("on_timeout", "has no effect without `timeout_seconds`")
        return None, None
    return seconds, {"action": decision.action, "message": decision.message, "result": decision.result}


def _parse_allowed_actions(fields: Fields) -> tuple[str, ...]:
    listed = fields.array("allowed_actions")
    if listed is None:
        return ACTIONS
    if len(listed) > _MAX_ACTIONS:
        fields.add_error("allowed_actions", f"has {len(listed):,} items, and the actions are: {', '.join(ACTIONS)}")
        return ACTIONS
    if fields.is_respelled("allowed_actions") and any(str(item).strip().lower() not in ACTIONS for item in listed):
        # Ignoring only the unknown ones could leave the operator with nothing but abort.
        fields.ignore("allowed_actions", f"may only list: {', '.join(ACTIONS)}")
        return ACTIONS
    by_index = Fields({str(index): item for index, item in enumerate(listed)}, "/allowed_actions", fields)
    allowed = {by_index.choice(index, ACTIONS) for index in by_index.values} | {"abort"}
    return tuple(action for action in ACTIONS if action in allowed)


def _parse_fallback(fields: Fields, request: DecisionRequest) -> DecisionInput:
    # Only a person approves, so an approval's deadline can only reject.
    action = fields.choice("action", ("abort",) if request.kind == "approval" else ("abort", "resolve")) or "abort"
    message = storable(fields.text("message") or "")
    if action == "abort":
        return DecisionInput(action, message if message.strip() else DEADLINE_MESSAGE)
    decision = DecisionInput(action, message, result=fields.get("result"), has_result="result" in fields.values)
    try:
        check_decision(decision, request.allowed_actions, request.result_schema)
    except Invalid as invalid:
        if fields.is_lenient or any(map(fields.is_respelled, fields.values)):
            name = "result" if decision.has_result else "action"
            fields.ignore(name, f"can't be used, so the deadline aborts ({invalid.errors[0].detail.rstrip('.')})")
            return DecisionInput("abort", DEADLINE_MESSAGE)
        fields.errors.extend(InputError(fields.pointer + error.pointer, error.detail) for error in invalid.errors)
    return decision
