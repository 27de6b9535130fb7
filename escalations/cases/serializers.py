"""Serialize records for the API. Only an escalation's own agent gets them unmasked."""

from typing import Any

from django.db.models import Q
from django.http import HttpRequest
from django.urls import reverse

from escalations.accounts.access import Caller, Member, is_own
from escalations.accounts.authentication import ApiRequest
from escalations.approvals import serializers as approvals
from escalations.approvals.queries import Standing
from escalations.attachments import queries as attachments
from escalations.cases.briefs import get_call
from escalations.cases.queries import current_claim, snoozed_for
from escalations.lib.invisible import mark
from escalations.lib.links import absolute_url
from escalations.lib.pictures import label_pictures
from escalations.lib.redaction import CommandView, redact, redact_schema
from escalations.lib.text import clip
from escalations.models import Action, Attempt, Decision, Escalation, Kind, State, User
from escalations.models.attachments import Attachment

_MAX_LIST_TEXT = 500
_MAX_ATTACHED = 500


def escalation(request: ApiRequest, record: Escalation, warnings: list[str] | None = None) -> dict[str, Any]:
    caller = request.auth.caller
    own = is_own(record, caller)
    return _base_fields(request, record) | {
        "explanation": record.explanation,
        "brief": _masked(record.brief.content, unless=own),
        "result_schema": record.result_schema if own else redact_schema(record.result_schema),
        "extra": record.extra or {},
        "decision": state_and_decision(record, caller)["decision"],
        "follow_up": follow_up(record, own=own),
        "approval": approvals.approval(record, caller),
        "warnings": warnings or _masked_commands(record, caller),
        **attached(request, record),
        **(_teamwork(record, caller.user) if isinstance(caller, Member) else {}),
    }


def _teamwork(record: Escalation, user: User) -> dict[str, Any]:
    claim = current_claim(record) if record.is_open else None
    return {
        "claim": {"user": claim.user.username, "until": claim.until} if claim else None,
        "assigned_to": record.assigned_to.username if record.is_open and record.assigned_to else None,
        "snoozed_until": snoozed_for(record, user),
    }


def attached(request: HttpRequest | None, record: Escalation, *conditions: Q) -> dict[str, Any]:
    found = attachments.for_case(record, *conditions, limit=_MAX_ATTACHED)
    trace = found.traces[-1] if found.traces else None
    return {
        "attachments": [_attachment(request, record, each) for each in found.attachments],
        "attachments_omitted": found.more_attachments,
        "links": [{"title": link.title or None, "url": link.url} for link in found.links],
        "links_omitted": found.more_links,
        "trace_id": trace.trace_id if trace else None,
        "trace_url": trace.url if trace else None,
    }


def _attachment(request: HttpRequest | None, record: Escalation, attachment: Attachment) -> dict[str, Any]:
    return {
        "name": attachment.name,
        "content_type": attachment.content_type,
        "size": attachment.blob.size,
        "url": absolute_url(reverse("api:get_attachment", args=[record.public_id, attachment.pk]), request),
    }


def list_item(request: ApiRequest, record: Escalation) -> dict[str, Any]:
    item = _base_fields(request, record)
    item["summary"] = clip(label_pictures(record.summary), _MAX_LIST_TEXT)
    item["question"] = clip(label_pictures(record.question), _MAX_LIST_TEXT) or None
    item["decision"] = None
    if record.state == State.DECIDED:
        message = _masked(record.decision.message, unless=is_own(record, request.auth.caller))
        item["decision"] = _decision_fields(record.decision) | {"message": clip(message, _MAX_LIST_TEXT) or None}
    return item


def state_and_decision(record: Escalation, caller: Caller) -> dict[str, Any]:
    decided = record.state == State.DECIDED
    return {"state": record.state, "decision": decision(record, caller) if decided else None}


def decision(record: Escalation, caller: Caller) -> dict[str, Any]:
    decision = record.decision
    own = is_own(record, caller)
    data = _decision_fields(decision) | {
        "message": _masked(decision.message, unless=own) or None,
        "result": _masked(decision.result, unless=own),
        "brief": _masked(decision.brief.content, unless=own) if decision.brief else None,
        "handoff": _masked(decision.handoff, unless=own),
    }
    if isinstance(caller, Member):
        data["note"] = decision.note or None
    if record.approvals_required and decision.action != Action.ABORT:
        data["approved_by"] = [approvals.vote(each) for each in record.votes.order_by("pk")]
    return data


def pending_decision(standing: Standing, user: User, warnings: list[str]) -> dict[str, Any]:
    """The answer to a vote that isn't the last. It has a decision's fields, which release 1.0.0's client reads."""
    proposal = approvals.proposal(standing)
    own = standing.vote_of(user)
    return {name: proposal[name] for name in ("action", "message", "result", "brief")} | {
        "decided_by": {"type": "operator", "name": user.username},
        "decided_at": None,
        "handoff": None,
        "note": own.note if own and own.note else None,
        "state": State.OPEN,
        "approvals_missing": standing.missing,
        "approved_by": [approvals.vote(each) for each in standing.votes],
        "proposal": standing.token,
        "warnings": warnings,
    }


def follow_up(record: Escalation, *, own: bool) -> dict[str, Any] | None:
    """The later report that the decision answered in place of the escalation's own brief and question."""
    answered = record.decision.follow_up if record.state == State.DECIDED else None
    if answered is None:
        return None
    return {"question": answered.question or None, "brief": _masked(answered.brief.content, unless=own)}


def attempt(record: Attempt, *, own: bool) -> dict[str, Any]:
    verdict = {"action": record.verdict, "line": record.verdict_line, "reason": record.verdict_reason}
    return {
        "number": record.number,
        "round": record.round,
        "at": record.at,
        "result": _masked(record.result, unless=own),
        "error": record.error,
        "operation": record.operation,
        "evidence": record.evidence,
        "confidence": record.confidence,
        "cost_usd": record.cost_usd,
        "failure_type": record.failure_type or None,
        "error_class": record.error_class or None,
        "fingerprint": record.fingerprint or None,
        "verdict": verdict if record.verdict else None,
        "extra": record.extra or {},
    }


def _base_fields(request: ApiRequest, record: Escalation) -> dict[str, Any]:
    return {
        "id": record.public_id,
        "url": absolute_url(record.get_absolute_url(), request),
        "state": record.state,
        "task_id": record.task.name,
        "agent": record.agent.name,
        "queue": record.queue.name,
        "kind": record.kind,
        "reason": record.reason,
        "severity": record.get_severity_display(),
        "summary": record.summary,
        "question": record.question or None,
        "labels": record.labels,
        "error_class": record.error_class or None,
        "fingerprint": record.fingerprint or None,
        "allowed_actions": record.allowed_actions,
        "editable": record.editable,
        "attempt_count": record.task.attempt_count,
        "deadline_at": record.deadline_at,
        "created_at": record.created_at,
        "last_waited_at": record.last_waited_at,
        "parked_at": record.parked_at,
        "fetched_at": record.fetched_at,
        "outcome": record.outcome or None,
    }


def _masked_commands(record: Escalation, caller: Caller) -> list[str]:
    """Warn a person of the commands that an approval's masks hide. The brief keeps plain masks, to be sent back."""
    call = get_call(record.brief.content)
    if record.kind != Kind.APPROVAL or not isinstance(caller, Member) or not call:
        return []
    proposed = record.votes.values_list("content", flat=True).first() if record.approvals_required else None
    view = CommandView(get_call(proposed["brief"]) if proposed and proposed["brief"] else call)
    warnings = [f"A masked value in the call holds a command: {mark(each)}" for each in dict.fromkeys(view.commands)]
    if view.suspect_lengths:
        warnings.append("A masked value in the call holds shell characters, and could hide a whole command.")
    return warnings


def _decision_fields(decision: Decision) -> dict[str, Any]:
    return {
        "action": decision.action,
        "decided_by": {"type": decision.decided_by_type, "name": decision.decided_by_name},
        "decided_at": decision.decided_at,
    }


def _masked(value: Any, *, unless: bool) -> Any:
    return value if unless else redact(value)
